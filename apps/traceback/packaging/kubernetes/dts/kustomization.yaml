# Sends to the node's DOCA Telemetry Service. It goes with the component `doca`, and has not been run on hardware.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: DaemonSet, name: traceback}
    patch: |
      - op: add
        path: /spec/template/spec/hostIPC
        value: true
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --dts=/run/dts
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: dts, mountPath: /run/dts}
      - op: add
        path: /spec/template/spec/volumes/-
        value:
          name: dts
          hostPath: {path: /opt/mellanox/doca/services/telemetry/ipc_sockets, type: DirectoryOrCreate}
