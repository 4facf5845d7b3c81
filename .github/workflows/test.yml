name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: golang:1.26-bookworm # Debian, so scripts/test can install the servers
      options: --init --shm-size 1g # tests wait for killed processes to be reaped
    steps:
      - uses: actions/checkout@v5
      - uses: actions/cache@v4
        with:
          path: |
            .tools
            /go/pkg/mod
            ~/.cache/go-build
          key: go-${{ hashFiles('**/go.sum', 'scripts/test') }}
          restore-keys: go-
      - name: Let Go read the checkout's commit
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/test
