#!/usr/bin/env bash
# Finds the code that an everyday Pillion runs, for the linker to put together.
set -euo pipefail
. scripts/setup.sh
build_release
"$python" scripts/order.py build/pillion >build/everyday.ld
mv build/everyday.ld src/everyday.ld
build_release
