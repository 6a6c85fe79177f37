# A few rules that work on any interface. Replace them with what `traceback init` writes for your cards.
apiVersion: v1
kind: ConfigMap
metadata:
  name: traceback-rules
  namespace: traceback
data:
  rules.json: |
    {
      "diag_sample_period_ns": 10000000,
      "sample_history_depth": 500,
      "data-ids": [
        {"name": "rx_bytes", "data_id": "netdev:rx_bytes"},
        {"name": "tx_bytes", "data_id": "netdev:tx_bytes"},
        {"name": "rx_dropped", "data_id": "netdev:rx_dropped"},
        {"name": "rx_missed", "data_id": "netdev:rx_missed_errors"},
        {"name": "rdma_rx_bytes", "data_id": "rdma:port_rcv_data", "optional": true},
        {"name": "rdma_tx_bytes", "data_id": "rdma:port_xmit_data", "optional": true},
        {"name": "ack_timeouts", "data_id": "rdma:local_ack_timeout_err", "optional": true}
      ],
      "rules": [
        {"name": "Rx drops", "data_id": "rx_dropped", "comparison_type": "inc_gt", "comparison_value": 1, "end_after": "1s"},
        {"name": "RDMA timeouts", "data_id": "ack_timeouts", "comparison_type": "inc_gt", "comparison_value": 1, "end_after": "1s"}
      ]
    }
