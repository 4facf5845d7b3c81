store: {url: "${REDIS_URL}"}
jobs:
  - name: monthly-invoices
    schedule: "0 6 1 * *"
    timezone: Europe/Berlin
    handler: invoice
    args: {plan: pro} # a typo here fails `validate`, not the run
    retry: {attempts: 3}
