# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]

tests:
  - name: every replica is down or cut off
    interval: 1m
    input_series:
      - {series: 'solocron_ready{job="s",replica_id="a"}', values: 1x4 0x10}
      - {series: 'solocron_ready{job="s",replica_id="b"}', values: 1x7 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: SolocronNoReplicaReady, exp_alerts: []}
      - eval_time: 11m
        alertname: SolocronNoReplicaReady
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica can start runs.

  - name: the store stops answering
    interval: 1m
    input_series:
      - {series: 'solocron_store_up{job="s",replica_id="a"}', values: 1x4 0x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: SolocronStoreUnreachable, exp_alerts: []}
      - eval_time: 7m
        alertname: SolocronStoreUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, job: s, replica_id: a}
            exp_annotations:
              summary: Replica a cannot use the store. Its log says why.

  - name: the store restarts empty
    interval: 1m
    input_series:
      - {series: 'solocron_store_data_losses_total{job="s",replica_id="a"}', values: 0x4 1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: SolocronStoreLostData, exp_alerts: []}
      - eval_time: 6m
        alertname: SolocronStoreLostData
        exp_alerts:
          - exp_labels: {severity: critical, job: s}
            exp_annotations:
              summary: The store lost data. Check its persistence with `scheduler doctor`.
      - {eval_time: 25m, alertname: SolocronStoreLostData, exp_alerts: []}

  - name: a job fails on a replica that restarts, then succeeds on another
    interval: 1m
    input_series:
      - {series: 'solocron_job_last_failure_timestamp_seconds{job="s",instance="a",job_name="bill"}', values: 0x1 200x3 0x30}
      - {series: 'solocron_job_last_success_timestamp_seconds{job="s",instance="a",job_name="bill"}', values: 100x36}
      - {series: 'solocron_job_last_success_timestamp_seconds{job="s",instance="b",job_name="bill"}', values: 100x19 300x3 stale}
    alert_rule_test:
      - {eval_time: 4m, alertname: SolocronJobFailing, exp_alerts: []}
      - eval_time: 15m
        alertname: SolocronJobFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: s, job_name: bill}
            exp_annotations:
              summary: Job bill failed or was lost, and has not succeeded since.
      - {eval_time: 21m, alertname: SolocronJobFailing, exp_alerts: []}
      - {eval_time: 35m, alertname: SolocronJobFailing, exp_alerts: []}

  - name: a retry succeeds
    interval: 1m
    input_series:
      - {series: 'solocron_job_last_failure_timestamp_seconds{job="s",instance="a",job_name="bill"}', values: 0x1 200x20}
      - {series: 'solocron_job_last_success_timestamp_seconds{job="s",instance="a",job_name="bill"}', values: 100x3 200x18}
    alert_rule_test:
      - {eval_time: 15m, alertname: SolocronJobFailing, exp_alerts: []}

  - name: a failing job is removed
    interval: 1m
    input_series:
      - {series: 'solocron_job_last_failure_timestamp_seconds{job="s",instance="a",job_name="bill"}', values: 200x9 stale}
      - {series: 'solocron_job_last_success_timestamp_seconds{job="s",instance="a",job_name="bill"}', values: 0x9 stale}
    alert_rule_test:
      - eval_time: 8m
        alertname: SolocronJobFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: s, job_name: bill}
            exp_annotations:
              summary: Job bill failed or was lost, and has not succeeded since.
      - {eval_time: 12m, alertname: SolocronJobFailing, exp_alerts: []}

  - name: a job over the cap fails
    interval: 1m
    input_series:
      - {series: 'solocron_runs_total{job="s",status="failed"}', values: 0x4 1x5}
      - {series: 'solocron_runs_total{job="s",instance="a",job_name="bill",status="failed"}', values: 0+1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: SolocronFoldedJobsFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: SolocronFoldedJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: s}
            exp_annotations:
              summary: Jobs that have no series of their own are failing. See `scheduler runs --status failed`.

  - name: firings are missed
    interval: 1m
    input_series:
      - {series: 'solocron_runs_total{job="s",instance="a",job_name="bill",status="missed"}', values: 0x4 3x5}
      - {series: 'solocron_runs_total{job="s",instance="a",job_name="bill",status="skipped"}', values: 0+1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: SolocronFiringsMissed, exp_alerts: []}
      - eval_time: 6m
        alertname: SolocronFiringsMissed
        exp_alerts:
          - exp_labels: {severity: warning, job: s, job_name: bill}
            exp_annotations:
              summary: Firings of bill were missed.

  - name: runs begin to start late
    interval: 1m
    input_series:
      - {series: 'solocron_run_lateness_seconds_bucket{job="s",le="5"}', values: 0+100x20 2090+90x30}
      - {series: 'solocron_run_lateness_seconds_bucket{job="s",le="10"}', values: 0+100x51}
      - {series: 'solocron_run_lateness_seconds_bucket{job="s",le="+Inf"}', values: 0+100x51}
    alert_rule_test:
      - {eval_time: 20m, alertname: SolocronRunsLate, exp_alerts: []}
      - eval_time: 45m
        alertname: SolocronRunsLate
        exp_alerts:
          - exp_labels: {severity: warning, job: s}
            exp_annotations:
              summary: More than 1% of runs start over 5 s late. Check pools, max_running and the store.

  - name: a lock is lost
    interval: 1m
    input_series:
      - {series: 'solocron_lock_losses_total{job="s",instance="a"}', values: 0x4 1x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: SolocronLockLost, exp_alerts: []}
      - eval_time: 6m
        alertname: SolocronLockLost
        exp_alerts:
          - exp_labels: {severity: warning, job: s, instance: a}
            exp_annotations:
              summary: The replica at a lost a lock in mid-run. It was frozen, or cut off from the store.

  - name: a handler ignores its timeout
    interval: 1m
    input_series:
      - {series: 'solocron_stuck_handlers{job="s",replica_id="a"}', values: 0x4 1x5}
    alert_rule_test:
      - {eval_time: 6m, alertname: SolocronHandlerStuck, exp_alerts: []}
      - eval_time: 8m
        alertname: SolocronHandlerStuck
        exp_alerts:
          - exp_labels: {severity: warning, job: s, replica_id: a}
            exp_annotations:
              summary: A handler on a will not stop. `scheduler cancel --force` frees its job.

  - name: a record cannot be read
    interval: 1m
    input_series:
      - {series: 'solocron_damaged_jobs{job="s",replica_id="a"}', values: 0x4 2x10}
    alert_rule_test:
      - {eval_time: 6m, alertname: SolocronJobsDamaged, exp_alerts: []}
      - eval_time: 11m
        alertname: SolocronJobsDamaged
        exp_alerts:
          - exp_labels: {severity: critical, job: s, replica_id: a}
            exp_annotations:
              summary: Replica a cannot read the stored record of some jobs. Its log names them.

  - name: a bad file is rolled out
    interval: 1m
    input_series:
      - {series: 'solocron_reload_failed{job="s",replica_id="a"}', values: 0x4 1x10}
    alert_rule_test:
      - {eval_time: 6m, alertname: SolocronReloadFailed, exp_alerts: []}
      - eval_time: 11m
        alertname: SolocronReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: s, replica_id: a}
            exp_annotations:
              summary: Replica a is on an old table because the new file has mistakes.

  - name: one rollout ends and the next does not
    interval: 1m
    input_series:
      - {series: 'solocron_table_disagreement{job="s",replica_id="a"}', values: 1x9 0x9 1x20}
    alert_rule_test:
      - {eval_time: 16m, alertname: SolocronTablesDisagree, exp_alerts: []}
      - eval_time: 36m
        alertname: SolocronTablesDisagree
        exp_alerts:
          - exp_labels: {severity: warning, job: s}
            exp_annotations:
              summary: Replicas have had different tables for longer than a rollout takes. See `scheduler replicas`.

  - name: replicas go away
    interval: 1m
    input_series:
      - {series: 'solocron_replicas{job="s",replica_id="a"}', values: 2x19 1x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: SolocronNoSpareReplica, exp_alerts: []}
      - eval_time: 36m
        alertname: SolocronNoSpareReplica
        exp_alerts:
          - exp_labels: {severity: warning, job: s}
            exp_annotations:
              summary: Only one replica is left to run the jobs.

  - name: a clock falls behind
    interval: 1m
    input_series:
      - {series: 'solocron_clock_skew_seconds{job="s",replica_id="a"}', values: 0.5x9 -3x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: SolocronClockSkew, exp_alerts: []}
      - eval_time: 16m
        alertname: SolocronClockSkew
        exp_alerts:
          - exp_labels: {severity: warning, job: s, replica_id: a}
            exp_annotations:
              summary: The clocks of replica a and the store differ by over 2 s, so firings are late.
