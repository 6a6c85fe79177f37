# DOCA needs root, and opens /dev/fwctl and /dev/infiniband. Without a device plugin for both, only a privileged
# container may open the host's devices.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: traceback
  namespace: traceback
spec:
  template:
    spec:
      containers:
        - name: traceback
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            runAsGroup: 0
            privileged: true
            allowPrivilegeEscalation: true
            capabilities: null
