#!/usr/bin/env bash
# Measures the release binary beside its peers. See --help.
set -euo pipefail
. scripts/setup.sh
[ -n "${PILLION_BUILD:-}" ] || build_release
need python3 openssl s6 runit supervisor tini nginx-light syslog-ng-core syslog-ng-mod-http wrk curl
PYTHONPATH=tests/e2e exec "$python" tests/bench/bench.py "$@"
