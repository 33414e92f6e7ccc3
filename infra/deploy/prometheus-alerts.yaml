# Rules for Prometheus. They expect a job named fanfare, and node_exporter on each machine.
groups:
  - name: fanfare
    rules:
      - alert: FanfareUnreachable
        expr: up{job="fanfare"} == 0 or absent(up{job="fanfare"})
        for: 2m
        labels: { severity: P1 }
        annotations:
          summary: Fanfare's API or its database doesn't answer
          description: Look at GET /readyz and the log of fanfare serve.
      - alert: FanfareNoPipeline
        expr: fanfare_pipelines == 0
        for: 2m
        labels: { severity: P1 }
        annotations:
          summary: No process sends messages
          description: Start fanfare serve with the pipeline role.
      - alert: FanfareProviderDown
        expr: fanfare_provider_down == 1 and on (provider) sum by (provider) (fanfare_messages_pending) > 0
        for: 2m
        labels: { severity: P1 }
        annotations:
          summary: The provider {{ $labels.provider }} is down
          description: Look at fanfare lanes list, and ask the vendor. Sending resumes by itself.
      - alert: FanfareRecorderLags
        expr: fanfare_recorder_lag_seconds > 120
        for: 2m
        labels: { severity: P1 }
        annotations:
          summary: Outcomes are not being recorded
          description: Check the recorder role and Kafka. Nothing is lost meanwhile.
      - alert: FanfareDirectMessagesLag
        expr: fanfare_lane_lag_seconds{lane="direct"} > 60
        for: 5m
        labels: { severity: P2 }
        annotations:
          summary: Direct messages of {{ $labels.tenant }} wait for {{ $labels.provider }}
          description: Look at fanfare status. The tenant may need a higher guarantee.
      - alert: FanfareTasksStalled
        expr: fanfare_tasks{state="stalled"} > 0
        labels: { severity: P2 }
        annotations:
          summary: A task of {{ $labels.tenant }} makes no progress
          description: fanfare status names the cause.
      - alert: FanfareReceiptsLag
        expr: fanfare_receipts_lag_seconds > 600
        for: 5m
        labels: { severity: P2 }
        annotations:
          summary: Receipts are not being applied
          description: Check the recorder role and Kafka. Bounces don't suppress their addresses meanwhile.
      - alert: FanfareFailures
        expr: >-
          sum by (tenant, provider) (
            (fanfare_messages_total{outcome="failed"} unless fanfare_messages_total offset 15m) and on () (fanfare_pipelines offset 15m)
            or increase(fanfare_messages_total{outcome="failed"}[15m]))
          > 100 + 0.1 * sum by (tenant, provider) (increase(fanfare_messages_total{outcome!="skipped"}[15m]))
        labels: { severity: P2 }
        annotations:
          summary: Over a tenth of the messages of {{ $labels.tenant }} fail at {{ $labels.provider }}
          description: Look at fanfare reports reasons --by task.
      - alert: FanfareDeadLetters
        expr: delta(fanfare_dead_letters[1h]) > 0
        labels: { severity: P3 }
        annotations:
          summary: There are new dead letters
          description: Look at fanfare dead-letters list.
  - name: machines
    rules:
      - alert: ProcessorsBusy
        expr: 1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[5m])) > 0.9
        for: 30m
        labels: { severity: P3 }
        annotations:
          summary: The processors of {{ $labels.instance }} are over 90% busy
          description: A large task does that. If tasks end late, add pipeline processes.
      - alert: MemoryLow
        expr: node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes < 0.1
        for: 10m
        labels: { severity: P2 }
        annotations:
          summary: Under 10% of the memory of {{ $labels.instance }} is free
          description: Add memory, or lower FANFARE_PIPELINES.
      - alert: DiskNearlyFull
        expr: node_filesystem_avail_bytes{fstype!~"tmpfs|squashfs"} / node_filesystem_size_bytes < 0.1
        for: 5m
        labels: { severity: P1 }
        annotations:
          summary: Under 10% of {{ $labels.mountpoint }} on {{ $labels.instance }} is free
          description: Sending stops when the disk of Postgres is full. Add space, or lower FANFARE_KEEP_MESSAGES.
