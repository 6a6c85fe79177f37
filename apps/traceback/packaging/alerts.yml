# Prometheus alert rules for recorders that push their metrics, or are scraped by a job called traceback.
groups:
  - name: traceback
    rules:
      - alert: TracebackEvent
        expr: increase(traceback_events_total{rule!="manual"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.rule }} on {{ $labels.device }} of {{ $labels.instance }}; its capture is at /events'
      - alert: TracebackEventStuck
        expr: traceback_rule_active == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.rule }} on {{ $labels.instance }} has been active for 15 minutes'
      - alert: TracebackRuleWriteLimited
        expr: traceback_rule_write_limited == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.rule }} on {{ $labels.instance }} has used its share of --max-write, so its events have no rows'
      - alert: TracebackDown
        expr: up{job="traceback"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'The recorder on {{ $labels.instance }} does not answer'
      - alert: TracebackNotSampling
        expr: rate(traceback_samples_total[2m]) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'No samples from {{ $labels.device }} of {{ $labels.instance }}'
      - alert: TracebackTrackSilent
        expr: traceback_silent_tracks > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'Some counters of {{ $labels.device }} of {{ $labels.instance }} are not being sampled'
      - alert: TracebackBlind
        expr: traceback_blind == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'No rule can be judged on {{ $labels.device }} of {{ $labels.instance }}'
      - alert: TracebackRuleHasNoVerdict
        expr: traceback_rule_no_verdict_seconds{cause!="idle"} > 60
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.rule }} on {{ $labels.instance }} has had no verdict for {{ $value | humanizeDuration }}: {{ $labels.cause }}'
      - alert: TracebackRecordingBlocked
        expr: traceback_recording_blocked_seconds > 30
        labels: {severity: critical}
        annotations:
          summary: 'A write to the recording on {{ $labels.instance }} has not returned for {{ $value | humanizeDuration }}'
      - alert: TracebackTextLogBlocked
        expr: traceback_text_log_blocked_seconds > 30
        labels: {severity: warning}
        annotations:
          summary: 'A write to the text log on {{ $labels.instance }} has not returned for {{ $value | humanizeDuration }}'
      - alert: TracebackCannotWrite
        expr: traceback_output_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} could not save an event now; is its disk full, its folder gone, or its path taken?'
      - alert: TracebackLosingOutput
        expr: increase(traceback_lost_samples_total{cause!="source"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot write what it detects; is its disk full?'
      - alert: TracebackLosingSamples
        expr: rate(traceback_lost_samples_total{cause="source"}[5m]) > ignoring (cause) 0.05 * rate(traceback_samples_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} loses over 5% of its samples'
      # A recorder that pushes has no `up`, so its absence is all that shows.
      - alert: TracebackStoppedPushing
        expr: max by (job, instance) (max_over_time(traceback_healthy[1h])) unless on (job, instance) (traceback_healthy or max_over_time(up[1h]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'No metrics come from the recorder on {{ $labels.instance }}'
      - alert: TracebackPushFailing
        expr: traceback_push_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} cannot send to {{ $labels.output }}; its log says why'
      - alert: TracebackDroppingEvents
        expr: increase(traceback_dropped_notifications_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'Some events of {{ $labels.instance }} did not reach {{ $labels.cause }}'
      - alert: TracebackReloadFailed
        expr: traceback_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} refused its new rules file, and keeps the old rules; its log says why'
  # These need no rule in the recorder. Their thresholds are starting points.
  - name: traceback-peaks
    rules:
      # The IDs are those of a port's received bytes, and then those of its drops.
      - alert: TracebackBurstsWithDrops
        expr: |
          (
            max by (instance, device, counter) (max_over_time(traceback_peak_rate[5m]))
            / max by (instance, device, counter) (rate(traceback_counted_total[5m]) > 0) > 10
            and on (instance, device, counter)
            traceback_value_info{data_id=~"0x10200001.*|netdev:rx_bytes|rdma:port_rcv_data"}
          )
          and on (instance, device)
          (
            increase(traceback_counted_total[5m]) > 0
            and on (instance, device, counter)
            traceback_value_info{data_id=~"0x10200005.*|0x10400001.*|netdev:rx_missed_errors|ethtool:rx_discards_phy|rdma:out_of_buffer"}
          )
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.device }} of {{ $labels.instance }} drops packets, and has bursts of {{ $value | humanize }} times its mean rate'
      # The IDs are those of the nanoseconds for which PCIe writes waited for credits.
      - alert: TracebackPcieStall
        expr: |
          traceback_peak_rate{window="100ms"} / 1e9 > 0.5
          and on (instance, device, counter)
          traceback_value_info{data_id=~"0x1160000[56].*"}
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.device }} of {{ $labels.instance }} waited for PCIe for {{ $value | humanizePercentage }} of some 100 ms'
