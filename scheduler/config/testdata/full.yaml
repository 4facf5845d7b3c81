namespace: billing
store:
  type: sentinel
  url: [redis://s1:26379, "s2:26379"]
  master: main
  username: cron
  password: hunter22
  tls: {ca: /etc/ca.pem, cert: client.pem, key: client.key}
  wait_replicas: 1
  allow_eviction: true
log: {level: debug, format: json}
replica: {labels: {zone: a, gpu: true}, max_running: 50, drain: 25s}
admin: {listen: ":8080", token: open-sesame}
history: {runs: 20}
calendars: {holidays: {dates: [2027-12-25], monthly: 1}}
pools: {db: {limit: 1}}
notify: [{url: "https://hooks.example.test/a", on: [failed, lost]}, {url: "https://hooks.example.test/b"}]
dynamic: {handlers: [log]}

x-careful: &careful
  on_lost: rerun
  retry: {attempts: 5, backoff: 1m, max_backoff: 1d}

jobs:
  - name: café report # a comment
    description: |
      Two
      lines
    schedule: ["0 30 2 ? * 2", "@every 2w"]
    dialect: quartz
    start: 2027-03-01
    end: 2999-03-01T12:00:00Z
    exclude: holidays
    jitter: 5s
    handler: command
    args: {run: ./report.sh, env: {LEVEL: 1}}
    <<: *careful
    overlap: queue
    misfire: run_all
    misfire_after: 2m
    max_catch_up: 3
    lease: 1m
    pool: db
    requires: {zone: a}
    priority: 2
  - {name: 7, schedule: "@manual", handler: log, timezone: UTC, timeout: none, paused: false}

defaults: {timezone: Asia/Tokyo, timeout: 1h, paused: true}
