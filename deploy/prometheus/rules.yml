# Whether cutwatch works. The machines' own alarms go to the MES, and not through here.
groups:
  - name: cutwatch
    rules:
      - alert: CutwatchNoMonitor
        expr: absent(cutwatch_ready{role="monitor"} == 1)
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "No monitor is ready, so no machine is watched."
          description: "Run `cutwatch doctor`, and read the monitors' /readyz."
      - alert: CutwatchNoProcess
        expr: absent(cutwatch_ready{role="process"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No `cutwatch process` is ready, so alarms reach neither the MES nor the console."
          description: "Run `cutwatch doctor`. The alarms wait in Kafka."
      - alert: CutwatchNoRecompute
        expr: absent(cutwatch_ready{role="recompute"} == 1)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "No `cutwatch recompute` is ready, so nothing is learned and the archive is not pruned."
          description: "Start it with --every, or read its log."
      - alert: CutwatchRoleNotReady
        expr: cutwatch_ready == 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "A {{ $labels.role }} runs, but does not do its work."
          description: "Its /readyz says why."
      - alert: CutwatchServerDown
        expr: min by (server) (cutwatch_server_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A role cannot use {{ $labels.server }}."
          description: "Run `cutwatch doctor` where that role runs."
      - alert: CutwatchMonitorBehind
        expr: max(cutwatch_lag_seconds{topic="samples"}) > 2
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Samples are judged seconds after they were sent, so alarms come late."
          description: "Add a monitor. If they are not busy, an adapter's clock is behind."
      - alert: CutwatchProcessBehind
        expr: max by (topic) (cutwatch_lag_seconds{topic!="samples"}) > 30
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "`cutwatch process` is behind on {{ $labels.topic }}."
          description: "Check the database's load, or add another."
      - alert: CutwatchSlowAlarms
        expr: >-
          histogram_quantile(0.9, sum by (le) (rate(cutwatch_alarm_latency_seconds_bucket[30m]))) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Over a tenth of the alarms took more than 250 ms from their sample."
          description: "Check the monitors' lag and CPU, and the adapters' clocks."
      - alert: CutwatchMachineSilent
        expr: max by (machine) (cutwatch_machine_silent) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.machine }} sends no usable samples, so it is not watched."
          description: "If it is switched on, run `cutwatch doctor`."
      - alert: CutwatchNoMachineWatched
        expr: >-
          sum(cutwatch_machines{state=~"watched|learning|no_cut_yet"}) == 0
          and sum(cutwatch_machines{state=~"silent|unmonitored"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Machines are connected, and not one is watched."
          description: "Run `cutwatch doctor`. Silence this while the plant is shut."
      - alert: CutwatchMachineUnmonitored
        expr: max by (machine) (cutwatch_machine_unmonitored) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The cuts of {{ $labels.machine }} cannot be judged."
          description: "Its page in the console gives the reason."
      - alert: CutwatchDeadLetters
        expr: sum(increase(cutwatch_dead_letters_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Messages were set aside as unusable."
          description: "`cutwatch doctor` names the latest, with its cause."
      - alert: CutwatchDeliveriesStuck
        expr: max by (subscriber) (cutwatch_deliveries_waiting) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.subscriber }} has events that it has not taken."
          description: "`cutwatch deliveries` shows why, and sends them again."
      - alert: CutwatchDiskLow
        expr: max(cutwatch_disk_shortage) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The archive's disk will soon be full."
          description: "Free some room on it, or shorten the retention."
      - alert: CutwatchDiskFull
        expr: max(cutwatch_disk_shortage) > 1
        labels: { severity: critical }
        annotations:
          summary: "The archive's disk is full, so samples or whole cuts are left out."
          description: "Free some room on it. Alarms are kept until the reserve is used up."
      - alert: CutwatchLimitsStale
        expr: max(cutwatch_stale_operations) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Changed references have not become limits."
          description: "Read the log of `cutwatch recompute`."
      - alert: CutwatchAdapterGone
        # One that was stopped has signed its machines off, so they do not count as silent.
        expr: >-
          count by (machine) (max_over_time(cutwatch_adapter_samples_total[1d]))
          unless count by (machine) (cutwatch_adapter_samples_total)
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "No adapter runs for {{ $labels.machine }} any more, so it is not watched."
          description: "Read the adapter's log. If the machine was removed, this ends after a day."
      - alert: CutwatchAdapterBufferFilling
        expr: cutwatch_adapter_buffer_ratio > 0.25
        labels: { severity: critical }
        annotations:
          summary: "An adapter cannot reach Kafka, and loses samples once its buffer is full."
          description: "Mend its way to Kafka. Do not restart it: the buffer is in memory."
      - alert: CutwatchNoReact
        expr: >-
          count(max_over_time(cutwatch_plc_up[1d])) unless max(cutwatch_react_acting) == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "No `cutwatch react` is acting, so no machine can be stopped."
          description: "Run `cutwatch doctor`. If every machine was disarmed, this ends after a day."
      - alert: CutwatchPlcDown
        expr: cutwatch_plc_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The PLC of {{ $labels.machine }} does not answer, so it cannot be stopped."
          description: "`cutwatch doctor` gives the cause."
