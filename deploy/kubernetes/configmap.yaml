# Replicas reload this when the kubelet has updated their copy. None restarts.
apiVersion: v1
kind: ConfigMap
metadata:
  name: solocron
data:
  jobs.yaml: |
    store: {url: "${REDIS_URL}"}
    admin: {listen: ":8080", token: "${ADMIN_TOKEN}"}
    replica: {drain: 60s} # keep terminationGracePeriodSeconds 30s longer

    jobs:
      - name: hello
        schedule: "@every 10s"
        handler: command
        args:
          run: echo "hello from $SOLOCRON_REPLICA"
