namespace: my cluster
store:
  url: redis://:hunter22@db:6379/first
  pasword: hunter22
log: {level: warning}
replica: {max_running: lots, drain: 25}
admin: {listen: 8080, token: "${CONFIG_TEST_UNSET}"}
history: {runs: 0}
defaults:
  lease: 10ms
  time_out: 5m
calendars:
  holidays: {dates: [2027-02-30]}
pools:
  db: {limit: 0}
notify:
  - {url: hooks.example.test/hunter22, on: [failed, missing]}
jobs:
  - name: typos
    shedule: "@daily"
    handler: comand
    timezone: Europe/Berln
  - name: ranges
    schedule: "0 25 * * *"
    handler: command
    args:
      run: "true"
      dri: /tmp
    timeout: 30
    retry: {attempts: 0}
  - name: never
    schedule: ["0 0 30 2 *", "@every 0s"]
    handler: http
    args:
      method: POST
    exclude: holiday
    pool: database
  - name: typos
    schedule: */5 * * * *
    handler: log
    overlap: forbid
    start: tomorrow
  - {name: inline, schedule: @hourly, handler: log, args: {message: "${CONFIG_TEST_UNSET}"}}
  - {name: comma, schedule: 0 9 * * MON,FRI, handler: log}
  - schedule:
      - @daily
    handler: log
  - just text
