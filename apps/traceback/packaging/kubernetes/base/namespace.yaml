apiVersion: v1
kind: Namespace
metadata:
  name: traceback
  labels:
    # No stricter level admits a pod with the host's network or one of its folders.
    pod-security.kubernetes.io/enforce: privileged
