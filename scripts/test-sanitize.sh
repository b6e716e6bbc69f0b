#!/usr/bin/env bash
# The everyday tests under ASan and UBSan ("address") or TSan ("thread"). Further arguments go to pytest.
set -euo pipefail
. scripts/setup.sh

kind=${1:-address}
shift || true
case $kind in
  # The vptr check needs a descriptor of its own, and some tests use them all up.
  address) sanitizers=address,undefined flags=-fno-sanitize=vptr ;;
  # Asio, in the sandbox, has fences, which TSan does not model.
  thread) sanitizers=thread flags=-Wno-tsan ;;
  *) echo "usage: ./dev test-sanitize [address|thread]" >&2 && exit 2 ;;
esac

CXXFLAGS="-g1 -D_GLIBCXX_ASSERTIONS $flags" configure "build-$kind" -Dbuildtype=plain -Dtests=enabled \
  -Db_sanitize="$sanitizers"
meson compile -C "build-$kind"
export PILLION_SANITIZED=1 PILLION_SEEDS=${PILLION_SEEDS:-50}
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0:suppressions=$PWD/tests/support/tsan.supp
run_tests "build-$kind" -m 'not slow' "$@"
