# Imported from quartz_data.xml. Deal with each CHECK, then run `scheduler validate`.
# CHECK: XML does not show @DisallowConcurrentExecution, so overlap is allow; make it queue or skip for
#   the classes that have it

store:
  url: ${REDIS_URL}

jobs:
  # Line 17, trigger weekdays: At 06:00 on Monday to Friday (Europe/Berlin)
  # CHECK line 4: a paused placeholder: write the handler invoice to replace
  #   com.example.billing.InvoiceJob, name it in handler, make the data under env its args, and remove
  #   paused
  - name: billing.invoice
    description: "Send the day's invoices"
    schedule: "0 0 6 ? * 2-6"
    dialect: quartz
    timezone: Europe/Berlin
    overlap: allow
    misfire: run_once
    on_lost: rerun
    paused: true
    handler: command
    args:
      run: "echo 'write the handler invoice to replace com.example.billing.InvoiceJob' >&2; exit 1"
      env:
        dueDays: "30"
        region: eu
