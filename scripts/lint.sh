#!/usr/bin/env bash
# Formatters, linters and type checkers, on all code.
set -euo pipefail
. scripts/setup.sh
need clang-19 clang-tidy-19 libclang-rt-19-dev shellcheck mypy node-typescript python3-pytest python3-websockets
need_cronsim

scripts/format.sh --check
git ls-files -z dev .ci/run '*.sh' '*.bash' | xargs -0 shellcheck --external-sources
git ls-files -z '*.py' | xargs -0 "$python" -m mypy
tsc --project src/sandbox/page

# Configured for its list of compile commands; only the generated headers are built.
CXX=clang++-19 configure build-lint -Dbuildtype=plain -Dtests=enabled -Dfuzz=true
ninja -C build-lint build.ninja >/dev/null
run-clang-tidy-19 -quiet -p build-lint '/(src|tests)/|/pillion[^/]*\.p/' 2>&1 | sed '/warnings\? generated/d; /^$/d'
