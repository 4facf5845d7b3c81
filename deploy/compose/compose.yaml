# Redis and three replicas. In this folder:
#
#   export ADMIN_TOKEN=$(openssl rand -hex 24)
#   docker compose up --build
#
# The dashboard is at http://127.0.0.1:8080. Edits to config/jobs.yaml apply at once.
name: solocron

x-replica: &replica
  build: ../..
  restart: unless-stopped
  stop_grace_period: 90s # replica.drain, and 30s to cancel and record what is left
  depends_on:
    redis: {condition: service_healthy}
  environment:
    SOLOCRON_CONFIG: /etc/solocron/jobs.yaml
    REDIS_URL: redis://redis:6379/0
    ADMIN_TOKEN: ${ADMIN_TOKEN:?set it to a long random string}
  volumes:
    # The folder and not the file: editors replace a file, and its mount keeps the old one.
    - ./config:/etc/solocron:ro

services:
  redis:
    image: redis:7.4
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30
    volumes: [redis:/data]

  replica-1:
    <<: *replica
    hostname: replica-1
    ports: ["127.0.0.1:8080:8080"]
  replica-2:
    <<: *replica
    hostname: replica-2
    ports: ["127.0.0.1:8081:8080"]
  replica-3:
    <<: *replica
    hostname: replica-3
    ports: ["127.0.0.1:8082:8080"]

volumes:
  redis:
