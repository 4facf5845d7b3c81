store: {url: "${REDIS_URL}"}
admin: {listen: ":8080", token: "${ADMIN_TOKEN}"}
replica: {drain: 60s} # keep stop_grace_period 30s longer

jobs:
  - name: hello
    schedule: "@every 10s"
    handler: command
    args:
      run: echo "hello from $SOLOCRON_REPLICA"
