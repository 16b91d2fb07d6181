# promtool test rules rules_test.yml. Each rule has a case that fires, and a near miss.
rule_files: [rules.yml]
evaluation_interval: 10s
tests:
  - interval: 10s
    input_series:
      - { series: 'cutwatch_ready{role="monitor",instance="a"}', values: 1 1 1 stale }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchNoMonitor
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No monitor is ready, so no machine is watched."
              description: "Run `cutwatch doctor`, and read the monitors' /readyz."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_ready{role="monitor",instance="a"}', values: 0x99 }
      - { series: 'cutwatch_ready{role="monitor",instance="b"}', values: 1x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchNoMonitor }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_ready{role="process"}', values: 1 0x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchNoProcess
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No `cutwatch process` is ready, so alarms reach neither the MES nor the console."
              description: "Run `cutwatch doctor`. The alarms wait in Kafka."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_ready{role="process"}', values: 1x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchNoProcess }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_ready{role="recompute"}', values: 0x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchNoRecompute
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "No `cutwatch recompute` is ready, so nothing is learned and the archive is not pruned."
              description: "Start it with --every, or read its log."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_ready{role="recompute"}', values: 1x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchNoRecompute }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_ready{role="adapter"}', values: 0x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchRoleNotReady
        exp_alerts:
          - exp_labels: { severity: warning, role: adapter }
            exp_annotations:
              summary: "A adapter runs, but does not do its work."
              description: "Its /readyz says why."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_ready{role="adapter"}', values: 1x55 0x5 1x30 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchRoleNotReady }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_server_up{server="redis",instance="a"}', values: 0x99 }
      - { series: 'cutwatch_server_up{server="redis",instance="b"}', values: 1x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchServerDown
        exp_alerts:
          - exp_labels: { severity: critical, server: redis }
            exp_annotations:
              summary: "A role cannot use redis."
              description: "Run `cutwatch doctor` where that role runs."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_server_up{server="redis"}', values: 1x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchServerDown }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_lag_seconds{topic="samples"}', values: 0+1x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchMonitorBehind
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Samples are judged seconds after they were sent, so alarms come late."
              description: "Add a monitor. If they are not busy, an adapter's clock is behind."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_lag_seconds{topic="samples"}', values: 0.01x57 9 9 9 0.01x30 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchMonitorBehind }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_lag_seconds{topic="cuts"}', values: 0+10x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchProcessBehind
        exp_alerts:
          - exp_labels: { severity: warning, topic: cuts }
            exp_annotations:
              summary: "`cutwatch process` is behind on cuts."
              description: "Check the database's load, or add another."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_lag_seconds{topic="cuts"}', values: 5x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchProcessBehind }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_alarm_latency_seconds_bucket{le="0.25"}', values: 0+1x99 }
      - { series: 'cutwatch_alarm_latency_seconds_bucket{le="1"}', values: 0+2x99 }
      - { series: 'cutwatch_alarm_latency_seconds_bucket{le="+Inf"}', values: 0+2x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchSlowAlarms
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Over a tenth of the alarms took more than 250 ms from their sample."
              description: "Check the monitors' lag and CPU, and the adapters' clocks."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_alarm_latency_seconds_bucket{le="0.25"}', values: 0+2x99 }
      - { series: 'cutwatch_alarm_latency_seconds_bucket{le="1"}', values: 0+2x99 }
      - { series: 'cutwatch_alarm_latency_seconds_bucket{le="+Inf"}', values: 0+2x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchSlowAlarms }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_machine_silent{machine="lathe-1"}', values: 1x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchMachineSilent
        exp_alerts:
          - exp_labels: { severity: warning, machine: lathe-1 }
            exp_annotations:
              summary: "lathe-1 sends no usable samples, so it is not watched."
              description: "If it is switched on, run `cutwatch doctor`."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_machine_silent{machine="lathe-1"}', values: _x55 1x5 stale }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchMachineSilent }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_machines{state="watched"}', values: 0x99 }
      - { series: 'cutwatch_machines{state="silent"}', values: 4x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchNoMachineWatched
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Machines are connected, and not one is watched."
              description: "Run `cutwatch doctor`. Silence this while the plant is shut."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_machines{state="watched"}', values: 1x99 }
      - { series: 'cutwatch_machines{state="silent"}', values: 3x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchNoMachineWatched }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_machine_unmonitored{machine="lathe-1"}', values: 1x300 }
    alert_rule_test:
      - eval_time: 40m
        alertname: CutwatchMachineUnmonitored
        exp_alerts:
          - exp_labels: { severity: warning, machine: lathe-1 }
            exp_annotations:
              summary: "The cuts of lathe-1 cannot be judged."
              description: "Its page in the console gives the reason."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_machine_unmonitored{machine="lathe-1"}', values: _x200 1x100 }
    alert_rule_test: [{ eval_time: 40m, alertname: CutwatchMachineUnmonitored }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_dead_letters_total', values: 0x30 1x60 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchDeadLetters
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Messages were set aside as unusable."
              description: "`cutwatch doctor` names the latest, with its cause."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_dead_letters_total', values: 7x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchDeadLetters }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_deliveries_waiting{subscriber="webhooks.mes"}', values: 1+1x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchDeliveriesStuck
        exp_alerts:
          - exp_labels: { severity: critical, subscriber: webhooks.mes }
            exp_annotations:
              summary: "webhooks.mes has events that it has not taken."
              description: "`cutwatch deliveries` shows why, and sends them again."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_deliveries_waiting{subscriber="webhooks.mes"}', values: 0x57 3 3 3 0x30 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchDeliveriesStuck }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_stale_operations', values: 2x300 }
    alert_rule_test:
      - eval_time: 40m
        alertname: CutwatchLimitsStale
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Changed references have not become limits."
              description: "Read the log of `cutwatch recompute`."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_stale_operations', values: 0x200 2x100 }
    alert_rule_test: [{ eval_time: 40m, alertname: CutwatchLimitsStale }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_adapter_buffer_ratio', values: 0+0.01x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchAdapterBufferFilling
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "An adapter cannot reach Kafka, and loses samples once its buffer is full."
              description: "Mend its way to Kafka. Do not restart it: the buffer is in memory."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_adapter_buffer_ratio', values: 0.001x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchAdapterBufferFilling }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_adapter_samples_total{machine="A1",instance="a"}', values: 1+9x5 stale }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchAdapterGone
        exp_alerts:
          - exp_labels: { severity: critical, machine: A1 }
            exp_annotations:
              summary: "No adapter runs for A1 any more, so it is not watched."
              description: "Read the adapter's log. If the machine was removed, this ends after a day."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_adapter_samples_total{machine="A1",instance="a"}', values: 1+9x5 stale }
      - { series: 'cutwatch_adapter_samples_total{machine="A1",instance="b"}', values: _x12 0x99 }
    alert_rule_test: [{ eval_time: 10m, alertname: CutwatchAdapterGone }]
  - interval: 10s
    input_series:
      - { series: 'cutwatch_disk_shortage', values: 0x29 1x29 3x29 }
    alert_rule_test:
      - { eval_time: 4m, alertname: CutwatchDiskLow }
      - { eval_time: 9m, alertname: CutwatchDiskFull }
      - eval_time: 9m
        alertname: CutwatchDiskLow
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "The archive's disk will soon be full."
              description: "Free some room on it, or shorten the retention."
      - eval_time: 12m
        alertname: CutwatchDiskFull
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "The archive's disk is full, so samples or whole cuts are left out."
              description: "Free some room on it. Alarms are kept until the reserve is used up."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_plc_up{machine="a"}', values: 1 1 stale }
      - { series: cutwatch_react_acting, values: 1 1 0x99 }
    alert_rule_test:
      - eval_time: 10m
        alertname: CutwatchNoReact
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No `cutwatch react` is acting, so no machine can be stopped."
              description: "Run `cutwatch doctor`. If every machine was disarmed, this ends after a day."
  - interval: 10s
    input_series:
      - { series: 'cutwatch_plc_up{machine="a"}', values: 0x99 }
      - { series: 'cutwatch_plc_up{machine="b"}', values: 1x58 0 0 }
      - { series: 'cutwatch_react_acting{instance="a"}', values: 1x99 }
      - { series: 'cutwatch_react_acting{instance="b"}', values: 0x99 }
    alert_rule_test:
      - { eval_time: 10m, alertname: CutwatchNoReact }
      - eval_time: 10m
        alertname: CutwatchPlcDown
        exp_alerts:
          - exp_labels: { severity: critical, machine: a }
            exp_annotations:
              summary: "The PLC of a does not answer, so it cannot be stopped."
              description: "`cutwatch doctor` gives the cause."
