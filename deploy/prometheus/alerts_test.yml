# Each rule with a run that must raise it, and a sound one that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'hmcd_window_force_l2_mean{run="a",term="gauge"}', values: 4x3}
      - {series: 'hmcd_window_force_l2_max{run="a",term="gauge"}', values: 6x3}
      - {series: 'hmcd_force_l2{run="a",term="gauge"}', values: 5x3}
      - {series: 'hmcd_window_force_l2_mean{run="a",term="light"}', values: 2x3}
      - {series: 'hmcd_window_force_l2_max{run="a",term="light"}', values: 3 3 20 3}
      - {series: 'hmcd_force_l2{run="a",term="light"}', values: 2 20 2 2}
    alert_rule_test:
      - {eval_time: 0m, alertname: HmcdForceSpike}
      - eval_time: 1m
        alertname: HmcdForceSpike
        exp_alerts: &spike
          - exp_labels: {run: a, term: light, severity: warning}
            exp_annotations: {summary: "a: the force of light reached 10 times its mean"}
      - {eval_time: 2m, alertname: HmcdForceSpike, exp_alerts: *spike}
      - {eval_time: 3m, alertname: HmcdForceSpike}

  - interval: 1m
    input_series:
      - {series: 'hmcd_window_acceptance_ratio{run="a"}', values: 0.1x20}
      - {series: 'hmcd_window_trajectories{run="a"}', values: 20x20}
      - {series: 'hmcd_window_acceptance_ratio{run="sound"}', values: 0.8x20}
      - {series: 'hmcd_window_trajectories{run="sound"}', values: 20x20}
      - {series: 'hmcd_window_acceptance_ratio{run="young"}', values: 0x20}
      - {series: 'hmcd_window_trajectories{run="young"}', values: 1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: HmcdLowAcceptance
        exp_alerts:
          - exp_labels: {run: a, severity: warning}
            exp_annotations: {summary: "a: the acceptance is 10%"}

  - interval: 1m
    input_series:
      - {series: 'hmcd_stalled_seconds{run="a"}', values: 0+60x3}
    alert_rule_test:
      - {eval_time: 2m, alertname: HmcdStalled}
      - eval_time: 3m
        alertname: HmcdStalled
        exp_alerts:
          - exp_labels: {run: a, severity: critical}
            exp_annotations: {summary: "a: a rank or a disk hangs"}

  - interval: 1m
    input_series:
      - {series: 'hmcd_force_kicks_total{run="a",term="gauge"}', values: 0+10x5 50x40}
      - {series: 'hmcd_force_kicks_total{run="sound",term="gauge"}', values: 0+10x45}
      - {series: 'hmcd_force_kicks_total{run="sound",term="member"}', values: 0x45}
    alert_rule_test:
      - {eval_time: 34m, alertname: HmcdNoProgress}
      - eval_time: 45m
        alertname: HmcdNoProgress
        exp_alerts:
          - exp_labels: {run: a, severity: warning}
            exp_annotations: {summary: "a: no kick for half an hour"}

  - interval: 1m
    input_series:
      - {series: 'hmcd_open_idle_seconds{run="a"}', values: 0+60x15}
      - {series: 'hmcd_open_broken{run="a"}', values: 0x15}
      - {series: 'hmcd_open_idle_seconds{run="b"}', values: 1x15}
      - {series: 'hmcd_open_broken{run="b"}', values: 0 1 0x8 1x4}
    alert_rule_test:
      - {eval_time: 10m, alertname: HmcdDriverStalled}
      - eval_time: 15m
        alertname: HmcdDriverStalled
        exp_alerts:
          - exp_labels: {run: a, severity: warning}
            exp_annotations: {summary: "a: the open trajectory is broken, or gets no steps"}
          - exp_labels: {run: b, severity: warning}
            exp_annotations: {summary: "b: the open trajectory is broken, or gets no steps"}

  - interval: 1m
    input_series:
      - {series: 'hmcd_up{run="dead"}', values: 1 0x9}
      - {series: 'hmcd_collected_timestamp_seconds{run="dead"}', values: 0+60x10}
      - {series: 'hmcd_up{run="restarted"}', values: 1x7 0 0 0}
      - {series: 'hmcd_up{run="stale"}', values: 1x10}
      - {series: 'hmcd_collected_timestamp_seconds{run="stale"}', values: 0 60x9}
    alert_rule_test:
      - eval_time: 10m
        alertname: HmcdDown
        exp_alerts:
          - exp_labels: {run: dead, severity: critical}
            exp_annotations: {summary: "dead: the daemon does not answer"}
      - eval_time: 10m
        alertname: HmcdMetricsStale
        exp_alerts:
          - exp_labels: {run: stale, severity: critical}
            exp_annotations: {summary: "stale: the metrics are no longer collected"}
      - {eval_time: 10m, alertname: HmcdMetricsAbsent}
      - eval_time: 25m
        alertname: HmcdMetricsAbsent
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No run reports any metrics}
