# It needs the Prometheus Operator, and a Prometheus whose podMonitorSelector takes it.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: traceback
  namespace: traceback
  labels:
    app.kubernetes.io/name: traceback
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: traceback
  # The alerts expect the job `traceback`.
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - port: metrics
      # The peaks are those of the last minute, so one scrape may fail without any being missed.
      interval: 30s
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
