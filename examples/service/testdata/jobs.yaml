namespace: shop
jobs:
  - name: monthly-invoices
    schedule: "0 6 1 * *"
    timezone: Europe/Berlin
    handler: invoice
    args: {cents: 900}
    on_lost: rerun
    retry: {attempts: 5, backoff: 1m}
