# What `scheduler import crontab` prints, with each CHECK dealt with.
store:
  url: ${REDIS_URL}

jobs:
  # Orders go to the warehouse.
  - name: export-orders # without the import's digest
    schedule: "*/10 * * * *"
    timezone: Europe/Berlin
    overlap: skip # cron would run two at once
    misfire: skip
    handler: command
    args:
      run: ./export-orders.sh # in this file's folder; its output goes to the history
