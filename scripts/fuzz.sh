#!/usr/bin/env bash
# Runs each libFuzzer target for SECONDS. What they find and learn stays in build-fuzz.
set -euo pipefail
. scripts/setup.sh
need clang-19 libclang-rt-19-dev

seconds=${1:-10}
mapfile -t names < <(basename -s _fuzz.cpp tests/fuzz/*_fuzz.cpp)
CXX='ccache clang++-19' CXXFLAGS='-O1 -g1 -fno-sanitize-recover=all' configure build-fuzz -Dbuildtype=plain \
  -Dfuzz=true -Dtests=disabled -Db_sanitize=address,undefined -Db_lundef=false
meson compile -C build-fuzz "${names[@]/#/fuzz-}"

fuzz_one() {
  local name=$1 log=build-fuzz/$1.log
  mkdir -p "build-fuzz/corpus/$name"
  if ! "build-fuzz/tests/fuzz/fuzz-$name" -max_total_time="$seconds" -timeout=20 -artifact_prefix=build-fuzz/ \
    "build-fuzz/corpus/$name" "tests/fuzz/corpus/$name" 2>"$log"; then
    tail -n 60 "$log"
    return 1
  fi
  echo "$name: $(tail -n 1 "$log")"
}
export seconds
export -f fuzz_one
# shellcheck disable=SC2016  # The inner shell expands it.
printf '%s\n' "${names[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz_one "$1"' -
