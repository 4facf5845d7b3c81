# imported.yaml, with each CHECK dealt with.
store:
  url: ${REDIS_URL}

jobs:
  - name: billing.invoice
    description: "Send the day's invoices"
    schedule: "0 0 6 ? * 2-6"
    dialect: quartz
    timezone: Europe/Berlin
    overlap: queue # the class had @DisallowConcurrentExecution
    misfire: run_once
    on_lost: rerun
    handler: invoice
    args:
      dueDays: 30
      region: eu
