#!/usr/bin/env bash
# Rewrites the sources in the house style. With --check, only says whether they are in it.
set -euo pipefail
. scripts/setup.sh
need clang-format-19 black

clang_flags=(-i)
[ "${1:-}" != --check ] || clang_flags=(--dry-run --Werror)
git ls-files -zco --exclude-standard '*.cpp' '*.hpp' '*.js' | xargs -0 clang-format-19 "${clang_flags[@]}"
git ls-files -zco --exclude-standard '*.py' | xargs -0r black --quiet "$@"
