# shellcheck shell=bash
# What every ./dev command shares: installing packages and configuring a build directory.
# Source it from the top of the repository.

# Debian's interpreter, which sees the python3-* packages.
# shellcheck disable=SC2034
readonly python=/usr/bin/python3

# With relative paths in its keys, ccache also serves the copies of this tree that packaging builds.
export CCACHE_BASEDIR=$PWD

# shellcheck source=scripts/apt.sh
. scripts/apt.sh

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

# The release's default Boost if that is recent enough, or else the newest that it offers.
need_boost() {
  local least=81 installed
  installed=$(sed -n 's/^#define BOOST_LIB_VERSION "1_\([0-9]*\).*/\1/p' /usr/include/boost/version.hpp 2>/dev/null || true)
  ((${installed:-0} < least)) || return 0
  if has_apt; then
    update_apt
    if dpkg --compare-versions "$(offered libboost-dev)" lt "1.$least"; then
      need "$(apt-cache pkgnames libboost1. | grep -x 'libboost[0-9.]*-dev' | sort --version-sort | tail -n 1)"
      return
    fi
  fi
  need libboost-dev
}

need_build_tools() {
  # From Debian 13 on, a static OpenSSL needs zlib and Zstandard.
  need g++ meson ninja-build pkg-config ccache libssl-dev zlib1g-dev libzstd-dev libutfcpp-dev libabsl-dev \
    libre2-dev libprotozero-dev tzdata
  need_boost
  fetch_headers
}

# configure DIRECTORY MESON_OPTION...: sets up a build directory, unless it is set up.
# Warnings are errors only while PILLION_WERROR is set, as it is in .ci/run.
configure() {
  local directory=$1 werror=false options=()
  shift
  need_build_tools
  if [ -n "${PILLION_WERROR:-}" ]; then
    werror=true
    # Meson warns of libFuzzer's flag, though it has no option for it.
    [[ $* == *-Dfuzz=true* ]] || options+=(--fatal-meson-warnings)
  fi
  if [ -d .deps/pkgconfig ]; then
    options+=(--wrap-mode=nofallback --pkg-config-path "$PWD/.deps/pkgconfig")
  fi
  if [ ! -f "$directory/build.ninja" ]; then
    meson setup "$directory" -Dwerror=$werror "${options[@]}" "$@"
  elif ! grep -q "\"name\": \"werror\", \"value\": $werror" "$directory/meson-info/intro-buildoptions.json"; then
    meson configure "$directory" -Dwerror=$werror
  fi
}

# The two programs. The tests are configured too, but only `meson test` builds them.
build_release() {
  configure build -Dstatic=true -Dtests=enabled
  meson compile -C build pillion pillion-sandbox
}

# Ubuntu has no such package, only a stub that installs a snap, and a snap cannot see the tests' files in /tmp.
need_chromium() {
  if command -v chromium >/dev/null; then return; fi
  if has_apt && update_apt && [ -n "$(offered chromium)" ]; then
    need chromium
  else
    echo 'dev: the browser tests will fail until a Chromium that is not a snap is on the PATH as "chromium"' >&2
  fi
}

# The oracle for schedules, which Debian 12 lacks.
need_cronsim() {
  [ ! -d build-python/cronsim ] || return 0
  if command -v micromamba >/dev/null; then
    micromamba create -qy -p "$PWD/build-python" -c conda-forge --no-deps cronsim=2.6 >/dev/null
  else
    need python3-pip
    "$python" -m pip install --quiet --no-deps --target build-python cronsim==2.6
  fi
}

need_test_tools() {
  need python3-pytest python3-pytest-xdist python3-pytest-timeout python3-websockets curl iproute2 openssl util-linux \
    procps prometheus redis-server celery python3-redis gunicorn unicorn nginx-light esbuild postgresql \
    busybox-static python3-django nodejs node-y-websocket node-ws tmux python3-jsonschema \
    python3-pythonjsonlogger supervisor php-fpm
  need_cronsim
  need_chromium
}

# run_tests DIRECTORY PYTEST_ARGUMENT...: every kind of test, on the programs of one build directory.
run_tests() {
  local directory=$1
  shift
  need_test_tools
  meson test -C "$directory" --print-errorlogs
  PILLION_BUILD=$directory "$python" -m pytest --quiet --numprocesses 4 "$@"
}

# run_apart PYTEST_ARGUMENT...: as root, in a network with nothing but loopback. Whatever the tests start ends with them.
run_apart() {
  need python3-pytest python3-pytest-timeout iproute2 catatonit
  # Under sudo, they must leave no file of root's in the user's checkout or compiler cache.
  [ "$(id -u)" = 0 ] || as_root=(sudo --preserve-env env PYTHONDONTWRITEBYTECODE=1 CCACHE_READONLY=1 CCACHE_NOSTATS=1)
  exec "${as_root[@]}" env PATH="$PATH:/usr/sbin" \
    unshare --net --pid --fork --mount-proc --kill-child catatonit -- "$python" -m pytest --quiet "$@"
}
