# shellcheck shell=bash
# What every ./dev command shares: installing packages and configuring a build directory.
# Source it from the top of the repository.

# Debian's interpreter, which sees the python3-* packages.
# shellcheck disable=SC2034
readonly python=/usr/bin/python3

# With relative paths in its keys, ccache also serves the copies of this tree that packaging builds.
export CCACHE_BASEDIR=$PWD

# need PACKAGE...: installs those of the Debian packages that are missing.
need() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: no apt here, so these must be installed already: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "dev: installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# With micromamba, the header-only libraries come from conda-forge into .deps.
# Without it, Meson downloads them through subprojects/*.wrap.
fetch_headers() {
  if [ -d .deps/pkgconfig ] || ! command -v micromamba >/dev/null; then return; fi
  micromamba create -qy -p "$PWD/.deps" -c conda-forge --no-deps cpp-httplib=0.43.2 \
    rapidjson=1.1.0.post20250205 cli11=2.6.0 spdlog=1.17.0 fmt=12.1.0 doctest=2.5.2 tomlplusplus=3.3.0 >/dev/null
  # The packages ship the licences, which micromamba leaves in its cache.
  local record
  mkdir -p .deps/licences
  for record in .deps/conda-meta/*.json; do
    cp -rT "$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")/info/licenses" \
      ".deps/licences/$(basename "${record%-*-*}")"
  done
  mkdir .deps/pkgconfig
  local name version flags
  while read -r name version flags; do
    # shellcheck disable=SC2016  # pkg-config expands the variable.
    printf 'Name: %s\nDescription: headers\nVersion: %s\nCflags: -I${pcfiledir}/../include %s\n' \
      "$name" "$version" "$flags" >".deps/pkgconfig/$name.pc"
  done <<'TABLE'
cpp-httplib 0.43.2 -DCPPHTTPLIB_OPENSSL_SUPPORT
RapidJSON 1.1.0
CLI11 2.6.0
spdlog 1.17.0
fmt 12.1.0
doctest 2.5.2
tomlplusplus 3.3.0
TABLE
}

need_build_tools() {
  need g++ meson ninja-build pkg-config ccache libboost1.81-dev libssl-dev libutfcpp-dev
  fetch_headers
}

# configure DIRECTORY MESON_OPTION...: sets up a build directory, unless it is set up.
configure() {
  local directory=$1
  shift
  need_build_tools
  [ -f "$directory/build.ninja" ] || meson setup "$directory" --pkg-config-path "$PWD/.deps/pkgconfig" "$@"
}

build_release() {
  configure build -Dstatic=true -Dtests=enabled
  meson compile -C build
}

need_test_tools() {
  need python3-pytest python3-pytest-xdist python3-pytest-timeout python3-websockets chromium curl iproute2 openssl \
    prometheus redis-server util-linux
}

# run_tests DIRECTORY PYTEST_ARGUMENT...: every kind of test, on the programs of one build directory.
run_tests() {
  local directory=$1
  shift
  need_test_tools
  meson test -C "$directory" --print-errorlogs
  PILLION_BUILD=$directory "$python" -m pytest --quiet --numprocesses 4 "$@"
}
