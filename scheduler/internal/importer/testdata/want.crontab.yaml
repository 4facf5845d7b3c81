# Imported from sample.crontab. Deal with each CHECK, then run `scheduler validate`.
# CHECK line 2: MAILTO is not imported: no mail is sent; set notify to hear of failures
# CHECK line 8: a broken line, not imported: it has no command
# CHECK line 10: CRON_TZ=America/Chicago is used instead of --timezone from here on; Debian's cron
#   ignores CRON_TZ, so remove the line if that is what ran this file
# CHECK: each job now runs on one replica, not on every host, as the replica's user and with its
#   environment; every replica needs the programs and files, and output goes to the history, not to
#   mail

store:
  url: ${REDIS_URL}

jobs:
  # Orders go to the warehouse.
  # Line 5: Every 10 minutes from 06:00 to 20:59, on Monday to Saturday (Europe/Berlin)
  # CHECK line 5: the user column (root) is dropped: the command runs as the replica's user
  # CHECK line 5: flock locks one host only; replace it with overlap: skip, and put jobs that share a
  #   lock file in a pool with limit: 1
  - name: export-orders-3ff0d1
    schedule: "*/10 6-20 * * mon-sat"
    timezone: Europe/Berlin
    overlap: allow
    misfire: skip
    handler: command
    args:
      run: "flock -n /run/orders.lock /opt/shop/export.sh orders"
      dir: "${HOME:-/}"
      env:
        PATH: "/usr/local/bin:/usr/bin:/bin"

  # Line 6: At 04:15 on the 1st of the month (Europe/Berlin)
  # CHECK line 6: the user column (www-data) is dropped: the command runs as the replica's user
  - name: console-invoices-7b8efb
    schedule: "15 4 1 * *"
    timezone: Europe/Berlin
    overlap: allow
    misfire: skip
    handler: command
    args:
      run: 'cd /srv/shop && php bin/console invoices --month "$(date +%Y-%m)"'
      dir: "${HOME:-/}"
      env:
        PATH: "/usr/local/bin:/usr/bin:/bin"

  # CHECK line 7: @reboot has no equivalent in a cluster; start this from your init system or deployment
  #   (imported as @manual)
  # CHECK line 7: the user column (root) is dropped: the command runs as the replica's user
  - name: warm-cache-0b9184
    schedule: "@manual"
    timezone: Europe/Berlin
    overlap: allow
    misfire: skip
    handler: command
    args:
      run: /opt/shop/warm-cache
      dir: "${HOME:-/}"
      env:
        PATH: "/usr/local/bin:/usr/bin:/bin"

  # Line 12: At 07:00 on Monday (America/Chicago)
  # CHECK line 12: an unescaped % ends the command, as in cron, and the rest is its stdin; if the % was
  #   meant for the command, move the rest back into run
  # CHECK line 12: the user column (root) is dropped: the command runs as the replica's user
  - name: mail-59c9db
    schedule: "0 7 * * 1"
    timezone: America/Chicago
    overlap: allow
    misfire: skip
    handler: command
    args:
      run:
        - /bin/bash
        - "-c"
        - 'mail -s "Café rota" team'
      dir: "${HOME:-/}"
      stdin: "Please sign up.\nThanks\n"
      env:
        PATH: "/usr/local/bin:/usr/bin:/bin"
        SHELL: /bin/bash

# Other lines of the source:
# line 8: 0 5 * * *
# 0 8 * * *  root  /opt/shop/retired.sh
