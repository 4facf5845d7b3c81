# yaml-language-server: $schema=config.schema.json
#
# Give every replica this same file. Each firing runs on exactly one of them.
#
#   scheduler dev                                  three replicas, no Redis needed
#   scheduler run --config config.example.yaml     one replica; start as many as you like
#   scheduler validate --config config.example.yaml
#
# docs/configuration.md describes every key.

# The Redis that the replicas share. REDIS_URL overrides the address.
store: {url: "${REDIS_URL:-redis://127.0.0.1:6379/0}"}

# The dashboard, the API and /metrics. No port is open unless you ask for one.
# admin: {listen: "127.0.0.1:8080", token: "${ADMIN_TOKEN}"}

# Any job key can go here. A job's own value wins.
defaults:
  timezone: UTC
  timeout: 1m

calendars:
  holidays: {yearly: [01-01, 12-25]}

# At most one job of this pool runs at a time, across all replicas.
pools:
  database: {limit: 1}

jobs:
  - name: heartbeat
    description: Shows that each firing runs once, however many replicas there are.
    schedule: "@every 2s"
    handler: log
    args: {message: still here}

  - name: greet
    description: A shell command. Its output is kept with the run.
    schedule: "*/3 * * * * *" # six fields start with seconds
    handler: command
    args:
      run: echo "hello from $SOLOCRON_REPLICA, for $SOLOCRON_SCHEDULED_AT"

  - name: sync-orders
    description: Takes a while, and keeps its lock for as long as it runs.
    schedule: "@every 5s"
    handler: command
    args: {run: sleep 2 && echo synced}
    pool: database

  - name: flaky-export
    description: Fails on its first attempt, to show a retry.
    schedule: "@every 30s"
    handler: command
    args:
      run: |
        if [ "$SOLOCRON_ATTEMPT" = 1 ]; then
          echo "failing on purpose; the next attempt will succeed" >&2
          exit 1
        fi
        echo exported
    retry: {attempts: 3, backoff: 2s}

  - name: morning-report
    description: Runs at 07:30 in Berlin on working days.
    schedule: "30 7 * * MON-FRI"
    timezone: Europe/Berlin
    exclude: [holidays]
    handler: command
    args: {run: [echo, report sent]} # a list runs with no shell
    pool: database
    on_lost: rerun # if its replica dies, another runs it again

  - name: rebuild-index
    description: Runs only when someone triggers it.
    schedule: "@manual"
    handler: log
    args: {message: index rebuilt}
