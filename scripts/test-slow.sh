#!/usr/bin/env bash
# The volume tests, and the simulations with many seeds. Arguments go to pytest.
set -euo pipefail
. scripts/setup.sh
build_release
need_test_tools
# It embeds the OpenTelemetry Collector's own receiver. Debian has no such program.
if [ ! -d build-otel ] && command -v micromamba >/dev/null; then
  micromamba create -qy -p "$PWD/build-otel" -c conda-forge otel-tui=0.7.1 >/dev/null
fi
PILLION_SEEDS=${PILLION_SEEDS:-10000} meson test -C build --print-errorlogs --suite simulation
"$python" -m pytest --quiet -m slow "$@"
