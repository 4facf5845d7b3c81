# Load this with `rule_files`. The rules take each Prometheus `job` for one cluster.
groups:
  - name: solocron
    rules:
      - alert: SolocronNoReplicaReady
        expr: absent(solocron_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica can start runs.

      - alert: SolocronStoreUnreachable
        expr: solocron_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Replica {{ $labels.replica_id }} cannot use the store. Its log says why.

      - alert: SolocronStoreLostData
        expr: max by (job) (increase(solocron_store_data_losses_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The store lost data. Check its persistence with `scheduler doctor`.

      # The day's range outlasts replicas that restart; the last line leaves out removed jobs.
      - alert: SolocronJobFailing
        expr: |
          max by (job, job_name) (max_over_time(solocron_job_last_failure_timestamp_seconds[1d]))
            > max by (job, job_name) (max_over_time(solocron_job_last_success_timestamp_seconds[1d]))
          and on (job, job_name) solocron_job_last_success_timestamp_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.job_name }} failed or was lost, and has not succeeded since.

      - alert: SolocronFoldedJobsFailing
        expr: sum by (job) (increase(solocron_runs_total{job_name="", status=~"failed|lost"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs that have no series of their own are failing. See `scheduler runs --status failed`.

      - alert: SolocronFiringsMissed
        expr: sum by (job, job_name) (increase(solocron_runs_total{status="missed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Firings of {{ or $labels.job_name "jobs over the cap" }} were missed.

      - alert: SolocronRunsLate
        expr: histogram_quantile(0.99, sum by (job, le) (rate(solocron_run_lateness_seconds_bucket[10m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of runs start over 5 s late. Check pools, max_running and the store.

      - alert: SolocronLockLost
        expr: increase(solocron_lock_losses_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The replica at {{ $labels.instance }} lost a lock in mid-run. It was frozen, or cut off from the store.

      - alert: SolocronHandlerStuck
        expr: solocron_stuck_handlers > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A handler on {{ $labels.replica_id }} will not stop. `scheduler cancel --force` frees its job.

      - alert: SolocronJobsDamaged
        expr: solocron_damaged_jobs > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Replica {{ $labels.replica_id }} cannot read the stored record of some jobs. Its log names them.

      - alert: SolocronReloadFailed
        expr: solocron_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Replica {{ $labels.replica_id }} is on an old table because the new file has mistakes.

      - alert: SolocronTablesDisagree
        expr: max by (job) (solocron_table_disagreement) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Replicas have had different tables for longer than a rollout takes. See `scheduler replicas`.

      - alert: SolocronNoSpareReplica
        expr: max by (job) (solocron_replicas) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Only one replica is left to run the jobs.

      - alert: SolocronClockSkew
        expr: abs(solocron_clock_skew_seconds) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The clocks of replica {{ $labels.replica_id }} and the store differ by over 2 s, so firings are late.
