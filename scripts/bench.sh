#!/usr/bin/env bash
# Measures the release binary beside its peers. See --help.
set -euo pipefail
. scripts/setup.sh
[ -n "${PILLION_BUILD:-}" ] || build_release
need python3 openssl s6 runit supervisor tini nginx-light syslog-ng-core syslog-ng-mod-http wrk curl

# The peers run from installed files, and a file straight from the linker is slower to map.
installed=$(mktemp -d)
trap 'rm -r "$installed"' EXIT
cp "${PILLION_BUILD:-build}"/{pillion,pillion-sandbox} "$installed"
PILLION_BUILD=$installed PYTHONPATH=tests/e2e "$python" tests/bench/bench.py "$@"
