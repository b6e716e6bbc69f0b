#!/usr/bin/env bash
# usage: scripts/stand-in-wraps.sh CLONE
# Lets a throwaway clone build through subprojects/*.wrap with no network. Each archive that Meson would download is
# made from the headers in .deps, laid out as its authors lay them out, and the clone's wrap gets that archive's hash.
set -euo pipefail
deps=$(dirname "$0")/../.deps subprojects=$1/subprojects
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$subprojects/packagecache"

while read -r name headers place; do
  wrap=$subprojects/$name.wrap
  directory=$(sed -n 's/^directory = //p' "$wrap")
  archive=$subprojects/packagecache/$(sed -n 's/^source_filename = //p' "$wrap")
  mkdir -p "$stage/$directory/$place"
  cp -r "$deps/include/$headers" "$stage/$directory/$place"
  cp "$deps/licences/$name"/* "$stage/$directory"
  tar --create --gzip --file "$archive" --directory "$stage" "$directory"
  sed -i "s/^source_hash = .*/source_hash = $(sha256sum <"$archive" | cut -d' ' -f1)/" "$wrap"
done <<'TABLE'
cli11 CLI include
cpp-httplib httplib.h .
doctest doctest .
fmt fmt include
rapidjson rapidjson include
spdlog spdlog include
tomlplusplus toml++ include
TABLE
