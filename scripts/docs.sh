#!/usr/bin/env bash
# Regenerates the settings reference, the manual page, the schema and the completions.
# With --check, only says whether they are stale.
set -euo pipefail
. scripts/setup.sh

build=${PILLION_BUILD:-build}
[ -f "$build/build.ninja" ] || configure "$build" -Dstatic=true -Dtests=enabled
ninja -C "$build" src/reference/pillion-reference >&2

status=0
while read -r document file; do
  text=$("$build/src/reference/pillion-reference" "$document")
  if [ "${1:-}" != --check ]; then
    printf '%s\n' "$text" >"$file"
  elif ! printf '%s\n' "$text" | cmp -s - "$file"; then
    echo "dev: $file is stale; run ./dev docs" >&2
    status=1
  fi
done <<'TABLE'
settings docs/settings.md
manual packaging/pillion.1
schema packaging/pillion.schema.json
bash packaging/completions/pillion.bash
zsh packaging/completions/_pillion
TABLE
exit $status
