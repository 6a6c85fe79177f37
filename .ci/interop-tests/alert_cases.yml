# Each case has one host that should raise the alert, and others that are nearly the same and should not.
rule_files: [../../apps/traceback/packaging/alerts.yml]
tests:
  - input_series:
      - {series: 'traceback_healthy{job="traceback", instance="gone"}', values: 1x5}
      - {series: 'traceback_healthy{job="traceback", instance="pushing"}', values: 1x20}
      - {series: 'traceback_healthy{job="traceback", instance="scraped"}', values: 1x5}
      - {series: 'up{job="traceback", instance="scraped"}', values: 1x5}
    interval: 1m
    alert_rule_test:
      - alertname: TracebackStoppedPushing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: traceback, instance: gone}
            exp_annotations: {summary: No metrics come from the recorder on gone}

  - input_series:
      - {series: 'traceback_value_info{instance="a", device="p0", counter="rx", data_id="0x1020000100000000"}', values: 1x9}
      - {series: 'traceback_value_info{instance="a", device="p1", counter="rx", data_id="0x1020000100000001"}', values: 1x9}
      - {series: 'traceback_value_info{instance="a", device="p2", counter="rx", data_id="0x1020000100000000"}', values: 1x9}
      - {series: 'traceback_value_info{instance="a", device="p0", counter="drops", data_id="0x1020000500000000"}', values: 1x9}
      - {series: 'traceback_value_info{instance="a", device="p1", counter="drops", data_id="0x1020000500000001"}', values: 1x9}
      - {series: 'traceback_value_info{instance="a", device="p2", counter="drops", data_id="0x1020000500000000"}', values: 1x9}
      - {series: 'traceback_counted_total{instance="a", device="p0", counter="rx"}', values: 0+600x9}
      - {series: 'traceback_counted_total{instance="a", device="p1", counter="rx"}', values: 0+600x9}
      - {series: 'traceback_counted_total{instance="a", device="p2", counter="rx"}', values: 0+600x9}
      - {series: 'traceback_peak_rate{instance="a", device="p0", counter="rx", window="1ms"}', values: 400x9}
      - {series: 'traceback_peak_rate{instance="a", device="p1", counter="rx", window="1ms"}', values: 400x9}
      - {series: 'traceback_peak_rate{instance="a", device="p2", counter="rx", window="1ms"}', values: 20x9}
      - {series: 'traceback_counted_total{instance="a", device="p0", counter="drops"}', values: 0+1x9}
      - {series: 'traceback_counted_total{instance="a", device="p1", counter="drops"}', values: 5x9}
      - {series: 'traceback_counted_total{instance="a", device="p2", counter="drops"}', values: 0+1x9}
    interval: 1m
    alert_rule_test:
      - alertname: TracebackBurstsWithDrops
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: p0, counter: rx}
            exp_annotations: {summary: 'p0 of a drops packets, and has bursts of 40 times its mean rate'}

  - input_series:
      - {series: 'traceback_value_info{instance="a", device="p0", counter="stall", data_id="0x1160000500000000"}', values: 1x2}
      - {series: 'traceback_value_info{instance="b", device="p0", counter="stall", data_id="0x1160000500000000"}', values: 1x2}
      - {series: 'traceback_value_info{instance="b", device="p0", counter="rx", data_id="0x1020000100000000"}', values: 1x2}
      - {series: 'traceback_peak_rate{instance="a", device="p0", counter="stall", window="100ms"}', values: 800000000x2}
      - {series: 'traceback_peak_rate{instance="b", device="p0", counter="stall", window="100ms"}', values: 20000000x2}
      - {series: 'traceback_peak_rate{instance="b", device="p0", counter="stall", window="1ms"}', values: 900000000x2}
      - {series: 'traceback_peak_rate{instance="b", device="p0", counter="rx", window="100ms"}', values: 900000000x2}
    interval: 1m
    alert_rule_test:
      - alertname: TracebackPcieStall
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: p0, counter: stall, window: 100ms}
            exp_annotations: {summary: p0 of a waited for PCIe for 80% of some 100 ms}
