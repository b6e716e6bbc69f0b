#!/usr/bin/env bash
# usage: packaging/notices.sh dynamic|static|image
# Prints the licences of the libraries in that kind of artefact, from the copies that were compiled in.
set -euo pipefail
cd "$(dirname "$0")/.."

heading() {
  printf '\n%s\n%s\n\n' "$1" "${1//?/=}"
}

# header_library CONDA_NAME WRAP_NAME
header_library() {
  local directory=.deps/licences/$1
  [ -d "$directory" ] || directory=subprojects/$(sed -n 's/^directory = //p' "subprojects/$2.wrap")
  heading "$1"
  cat "$directory"/[Ll][Ii][Cc][Ee][Nn][Ss][Ee]*
}

# debian_package TITLE PACKAGE
debian_package() {
  heading "$1"
  cat "/usr/share/doc/$2/copyright"
}

# Debian's copyright files only refer to these.
common_licences() {
  local name
  for name; do
    heading "/usr/share/common-licenses/$name"
    cat "/usr/share/common-licenses/$name"
  done
}

header_library cli11 cli11
header_library cpp-httplib cpp-httplib
header_library fmt fmt
header_library rapidjson rapidjson
header_library spdlog spdlog
header_library tomlplusplus tomlplusplus
debian_package protozero libprotozero-dev
debian_package utfcpp libutfcpp-dev
# Debian's file lists all of Boost, in 2 MB. The parts used here are under this one licence.
heading 'Boost (Asio, Beast and what they include)'
boost=$(dpkg-query --search /usr/include/boost/version.hpp)
awk -v RS= '/^License: BSL-1.0\n/ { print; found = 1 } END { exit !found }' "/usr/share/doc/${boost%%:*}/copyright"
[ "$1" != dynamic ] || exit 0

debian_package Abseil libabsl-dev
debian_package RE2 libre2-dev
debian_package OpenSSL libssl-dev
openssl_needs=" $(pkg-config --static --libs libcrypto) "
[[ $openssl_needs != *' -lz '* ]] || debian_package zlib zlib1g-dev
[[ $openssl_needs != *' -lzstd '* ]] || debian_package Zstandard libzstd-dev
debian_package 'GNU C Library' libc6
debian_package 'libstdc++ and libgcc' libstdc++6
common_licences Apache-2.0 LGPL-2.1 GPL-3
[ "$1" != static ] || exit 0

debian_package 'Time zones' tzdata
debian_package 'CA certificates' ca-certificates
common_licences MPL-2.0
