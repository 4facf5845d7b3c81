# Imported from sample.csv. Deal with each CHECK, then run `scheduler validate`.

store:
  url: ${REDIS_URL}

pools:
  sync: {limit: 1}

jobs:
  # Line 2, trigger day: At 09:00 and 15:00 on Monday to Friday, from 2026-01-01 01:00:00 (Europe/Stockholm)
  # Line 3, trigger weekend: At 12:00 on Saturday and Sunday, from 2026-01-02 01:00:00 (Europe/Stockholm)
  # The triggers of sync differ in kind, data or settings, so they are separate jobs.
  # CHECK line 2: several triggers are one list of schedules here; a time that two of them name fires
  #   once, where Quartz fired twice
  # CHECK line 2: a paused placeholder: write the handler sync to replace com.example.SyncJob, name it in
  #   handler, make the data under env its args, and remove paused
  - name: sync.day
    description: "Stock, from Malmö"
    schedule:
      - "0 0 9,15 ? * 2-6"
      - "0 0 12 ? * 1,7"
    dialect: quartz
    timezone: Europe/Stockholm
    start: "2026-01-01T01:00:00+01:00"
    overlap: queue
    misfire: run_once
    pool: sync
    priority: 5
    paused: true
    handler: command
    args:
      run: "echo 'write the handler sync to replace com.example.SyncJob' >&2; exit 1"
      env:
        mode: delta

  # Line 4, trigger full: At 04:00 on the last day of the month, from 2026-01-01 01:00:00 (Europe/Stockholm)
  # The triggers of sync differ in kind, data or settings, so they are separate jobs.
  # CHECK line 4: trigger "full" was not firing in Quartz (PAUSED); keep it paused unless it should start
  #   again
  # CHECK line 2: a paused placeholder: write the handler sync to replace com.example.SyncJob, name it in
  #   handler, make the data under env its args, and remove paused
  - name: sync.full
    description: "Stock, from Malmö"
    schedule: "0 0 4 L * ?"
    dialect: quartz
    timezone: Europe/Stockholm
    start: "2026-01-01T01:00:00+01:00"
    overlap: queue
    misfire: skip
    pool: sync
    priority: 5
    paused: true
    handler: command
    args:
      run: "echo 'write the handler sync to replace com.example.SyncJob' >&2; exit 1"
      env:
        mode: full

  # Line 5, trigger poll: Every 90 seconds, from 2026-01-01 01:00:00 (Europe/Berlin)
  # CHECK line 5: JOB_DATA is serialised Java and is not imported; copy the job data from your
  #   application into args
  # CHECK line 5: the job saves its data between runs; args are fixed, so keep that state with
  #   Run.SaveCheckpoint
  # CHECK line 5: a paused placeholder: write the handler poll to replace com.example.PollJob, name it in
  #   handler, make the data under env its args, and remove paused
  - name: poll
    schedule: "@every 90s"
    timezone: Europe/Berlin
    start: "2026-01-01T01:00:00+01:00"
    overlap: allow
    misfire: skip
    priority: 5
    paused: true
    handler: command
    args:
      run: "echo 'write the handler poll to replace com.example.PollJob' >&2; exit 1"

  # Line 6, trigger office: At 09:00, 12:00 and 15:00 on Monday to Friday; and at 10:30, 13:30 and 16:30 on Monday to Friday, from 2026-01-01 01:00:00 (Europe/Berlin)
  # CHECK line 6: a paused placeholder: write the handler remind to replace com.example.RemindJob, name
  #   it in handler, make the data under env its args, and remove paused
  - name: remind
    schedule:
      - "0 0 9,12,15 ? * 2,3,4,5,6"
      - "0 30 10,13,16 ? * 2,3,4,5,6"
    dialect: quartz
    timezone: Europe/Berlin
    start: "2026-01-01T01:00:00+01:00"
    overlap: allow
    misfire: run_once
    on_lost: rerun
    priority: 5
    paused: true
    handler: command
    args:
      run: "echo 'write the handler remind to replace com.example.RemindJob' >&2; exit 1"

  # CHECK line 7: job "rebuild" has no trigger (imported as @manual)
  # CHECK line 7: a paused placeholder: write the handler rebuild to replace com.example.RebuildJob, name
  #   it in handler, make the data under env its args, and remove paused
  - name: rebuild
    schedule: "@manual"
    overlap: allow
    priority: 5
    paused: true
    handler: command
    args:
      run: "echo 'write the handler rebuild to replace com.example.RebuildJob' >&2; exit 1"
