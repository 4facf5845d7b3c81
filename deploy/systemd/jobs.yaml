store: {url: "${REDIS_URL}"}
admin: {listen: "127.0.0.1:8080", token: "${ADMIN_TOKEN}"}
replica: {drain: 60s} # keep TimeoutStopSec 30s longer

jobs:
  - name: hello
    schedule: "@every 10s"
    handler: command
    args:
      run: echo "hello from $SOLOCRON_REPLICA"
