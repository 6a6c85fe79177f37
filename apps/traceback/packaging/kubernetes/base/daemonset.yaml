# One recorder on each node, for the kernel's counters. It is not root, and has no capability and no access to the API.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: traceback
  namespace: traceback
  labels:
    app.kubernetes.io/name: traceback
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: traceback
  template:
    metadata:
      labels:
        app.kubernetes.io/name: traceback
    spec:
      # The counters are those of the network namespace that it runs in.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # The kubelet makes the host's folder for root, and fsGroup does not apply to it.
        - name: own-folder
          image: traceback:0.1.0
          command: [chown, "65532:65532", /var/lib/traceback]
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: recordings, mountPath: /var/lib/traceback}
      containers:
        - name: traceback
          image: traceback:0.1.0
          env:
            - name: DEVICES
              value: mlx5_*
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          args:
            - --device=$(DEVICES)
            - --hostname=$(NODE_NAME)
            - --rules=/etc/traceback/rules.json
            - --watch-rules
            - --event-log=none
            - --recording=/var/lib/traceback/node.tbr
            - --max-write=2GiB
            - --keep=15m
            - --keep-memory=384MiB
            - --listen=0.0.0.0:9464
            - --listen=unix:/run/traceback/node.sock
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 2
            failureThreshold: 30
          # A restart loses the look-back, and mends neither a full disk nor a missing device. So this is not /healthz.
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          # A CPU limit would be enforced by pausing the sampler, so there is none.
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # With a subPath, the kubelet would never update the file.
            - {name: rules, mountPath: /etc/traceback, readOnly: true}
            - {name: recordings, mountPath: /var/lib/traceback}
            - {name: socket, mountPath: /run/traceback}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: rules
          configMap: {name: traceback-rules}
        # Recordings outlive the pod. The folder is not the package's, which belongs to root.
        - name: recordings
          hostPath: {path: /var/lib/traceback-pod, type: DirectoryOrCreate}
        - name: socket
          emptyDir: {}
        # This is for commands that are run in the pod, such as `traceback explain --since 10m`.
        - name: scratch
          emptyDir: {}
