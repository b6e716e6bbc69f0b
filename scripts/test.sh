#!/usr/bin/env bash
# The everyday tests. Arguments go to pytest.
set -euo pipefail
. scripts/setup.sh
build_release
run_tests build -m 'not slow' "$@"
