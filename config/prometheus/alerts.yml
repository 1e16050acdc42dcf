# A counter first appears with its first event, which increase() cannot see. So a rule that must not miss a single
# event also matches a series that is new: `x unless x offset ...`.
# Every replica reports the same queues and the same database, so their gauges are combined with max, not sum.
groups:
  - name: jobdri
    rules:
      - alert: JobdriWorkerDown
        expr: up{job="jobdri-worker"} == 0 or absent(up{job="jobdri-worker"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach the worker.
          action: Read the log of its container or process.

      - alert: JobdriUnhealthy
        expr: jobdri_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The worker has lost its {{ $labels.part }}.
          action: Read /health, then run `jobdri doctor`.

      - alert: JobdriQueueBacklog
        expr: max by (queue) (jobdri_queue_messages{queue!~".*[.]wait[.].*"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Messages keep waiting in {{ $labels.queue }}.
          action: Compare jobs in flight with their limit. Raise the limit, or add a replica.

      - alert: JobdriPostingsWaitTooLong
        expr: |
          histogram_quantile(0.95,
            sum by (le) (rate(worker_task_queue_wait_duration_seconds_bucket{task_type="jobposting"}[5m]))) > 10
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Postings wait over 10 s for intake, and Spring fails one after 30 s.
          action: Look at the intake worker and at the time that calls to Spring take.

      - alert: JobdriRunsFailing
        expr: |
          sum by (task_type) (increase(jobdri_runs_total{status="FAILED", error_code!~"INPUT_.*|SPRING_NO_CREDIT"}[10m]))
            > 0.1 * sum by (task_type) (increase(jobdri_runs_total[10m]))
          and sum by (task_type) (increase(jobdri_runs_total[10m])) >= 5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Over a tenth of {{ $labels.task_type }} runs fail, through no fault of the user.
          action: Run `jobdri runs list`, then `jobdri runs show` for a failed one.

      - alert: JobdriProviderRefusesAccount
        expr: |
          sum by (error_code) (
            increase(jobdri_runs_total{error_code=~"AI_RUNTIME_(AUTH_.*|UNKNOWN_MODEL)"}[15m]) > 0
            or (jobdri_runs_total{error_code=~"AI_RUNTIME_(AUTH_.*|UNKNOWN_MODEL)"} > 0
              unless last_over_time(jobdri_runs_total[1h] offset 15m)))
        labels: {severity: critical}
        annotations:
          summary: Runs fail with {{ $labels.error_code }}, which no retry can mend.
          action: Check OPENAI_API_KEY, the account's credit and the model names with `jobdri doctor`.

      - alert: JobdriCircuitOpen
        expr: max by (model) (jobdri_llm_circuit_open) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Calls to {{ $labels.model }} keep failing and are held back.
          action: Check the provider's status. Jobs wait for OPENAI_OUTAGE_LIMIT_SECONDS, and then fail.

      - alert: JobdriResultsUndelivered
        expr: max(worker_recovery_spool_pending) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Spring is not taking finished results.
          action: Check Spring and APP_WORKER_INTERNAL_API_KEY with `jobdri doctor`. Delivery resumes by itself.

      - alert: JobdriDeadLetters
        expr: |
          max by (task_type) (jobdri_dead_letters) > max by (task_type) (min_over_time(jobdri_dead_letters[15m]))
        labels: {severity: warning}
        annotations:
          summary: There are new {{ $labels.task_type }} dead letters.
          action: Run `jobdri dlq list`.

      - alert: JobdriResultFiltered
        expr: |
          sum by (task_type) (
            increase(jobdri_result_items_total{item="filtered"}[1h]) > 0
            or (jobdri_result_items_total{item="filtered"} > 0
              unless last_over_time(jobdri_result_items_total[1h] offset 1h)))
        labels: {severity: warning}
        annotations:
          summary: The last check of a result removed something that the earlier checks should have caught.
          action: The applicant got a valid result, but this is a fault in the worker. Report it.

      - alert: JobdriOutboxStuck
        expr: max(jobdri_outbox_oldest_age_seconds{status!="FAILED"}) > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An event of the HTTP API has waited over two minutes, so an accepted run may not have started.
          action: Read /health. Publishing resumes by itself once the broker is back.

      - alert: JobdriOutboxFailed
        expr: max(jobdri_outbox_backlog{status="FAILED"}) > 0
        labels: {severity: warning}
        annotations:
          summary: An event of the HTTP API has used up its attempts.
          action: Find `outbox.event.failed` in the log, remove the cause, and POST to /api/v1/events/ID/replay.

      - alert: JobdriMonitorDown
        expr: up{job=~"flower|celery-exporter"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Prometheus cannot reach {{ $labels.job }}. Jobs do not depend on it.
          action: Read its log.
