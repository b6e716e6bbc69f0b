#!/usr/bin/env bash
# The volume tests, and the simulations with many seeds. Arguments go to pytest.
set -euo pipefail
. scripts/setup.sh
build_release
need_test_tools
PILLION_SEEDS=${PILLION_SEEDS:-10000} meson test -C build --print-errorlogs --suite simulation
"$python" -m pytest --quiet -m slow "$@"
