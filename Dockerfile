FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH="$TARGETARCH" go build -trimpath -ldflags='-s -w' -o /out/scheduler ./cmd/scheduler

# Debian and not an empty image, because `command` jobs need a shell.
FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates tini \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 10001 solocron \
 && useradd --uid 10001 --gid 10001 --create-home solocron
COPY --from=build /out/scheduler /usr/local/bin/scheduler
# By number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
WORKDIR /home/solocron
EXPOSE 8080
# tini reaps what commands leave behind. It signals only the scheduler, so runs can drain.
ENTRYPOINT ["tini", "--", "scheduler"]
CMD ["run", "--config", "/etc/solocron/jobs.yaml"]
