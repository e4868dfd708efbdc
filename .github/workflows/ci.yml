name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Allow user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The tests make runs fail on purpose. Those must not annotate this job.
      - run: env -u GITHUB_ACTIONS .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo xtask conformance

  # What contributors on Linux can run in place of the job above.
  macos-type-check:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo xtask macos

  # It also leaves hostcheck in the cache, so that the jobs below do not each build it.
  engine:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./
        with:
          args: --slow
          artifact: results-engine

  hosts:
    needs: engine
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        host: [claude-code, codex, gemini, opencode, copilot, qwen, continue, cline, vibe, openai-agents]
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: cargo xtask hosts ${{ matrix.host }}
      - uses: ./
        with:
          host: ${{ matrix.host }}
          shard: ${{ matrix.shard }}/2
          artifact: results-${{ matrix.host }}-${{ matrix.shard }}

  report:
    needs: [engine, hosts]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: results-*
          path: parts
      - uses: ./
        with:
          merge: parts
          artifact: report
      # A host that left no file at all is missing from the merge without a trace.
      - name: Require every host
        if: needs.hosts.result != 'success'
        run: exit 1
