# Prometheus's rules for the metrics of hmcctl. After a change: promtool test rules alerts_test.yml
groups:
  - name: hmcd
    rules:
      # The window keeps a spike that came between two scrapes, and the latest kick shows one in a
      # trajectory that is not complete.
      - alert: HmcdForceSpike
        expr: >-
          hmcd_window_force_l2_max / hmcd_window_force_l2_mean > 5
          or hmcd_force_l2 / hmcd_window_force_l2_mean > 5
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.run }}: the force of {{ $labels.term }} reached
            {{ $value | printf "%.3g" }} times its mean

      - alert: HmcdLowAcceptance
        expr: hmcd_window_acceptance_ratio < 0.3 and hmcd_window_trajectories >= 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }}: the acceptance is {{ $value | humanizePercentage }}"

      # hmcd itself gives up at --stall, which is 10 minutes by default.
      - alert: HmcdStalled
        expr: hmcd_stalled_seconds > 120
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.run }}: a rank or a disk hangs"

      - alert: HmcdNoProgress
        expr: >-
          sum without (term) (hmcd_force_kicks_total)
          == sum without (term) (hmcd_force_kicks_total offset 30m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }}: no kick for half an hour"

      - alert: HmcdDriverStalled
        expr: hmcd_open_idle_seconds > 600 or hmcd_open_broken == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }}: the open trajectory is broken, or gets no steps"

      - alert: HmcdDown
        expr: hmcd_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.run }}: the daemon does not answer"

      # node_exporter serves a file for ever, also when nothing renews it.
      - alert: HmcdMetricsStale
        expr: time() - hmcd_collected_timestamp_seconds > 300
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.run }}: the metrics are no longer collected"

      - alert: HmcdMetricsAbsent
        expr: absent(hmcd_up)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No run reports any metrics
