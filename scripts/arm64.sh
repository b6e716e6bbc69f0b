# shellcheck shell=bash
# Cross-compiling for arm64. Source it after scripts/setup.sh.

# unpack_arm64 DIRECTORY PACKAGE...: with an apt state of its own, so that this machine gains no architecture.
unpack_arm64() (
  directory=$1
  shift
  # shellcheck disable=SC2034  # run_apt reads it.
  as_root=()
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  cd "$state" || exit
  mkdir -p lists/partial "$directory"
  private=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$state/lists"
    -o Dir::State::status=/dev/null -o Dir::Cache="$state")
  run_apt "${private[@]}" update
  run_apt "${private[@]}" download "$@"
  for package in *.deb; do dpkg-deb --extract "$package" "$directory"; done
)

# Sets up build-arm64. It starts afresh whenever this machine's own copies of the libraries are upgraded.
configure_arm64() {
  local packages=(libssl-dev zlib1g-dev libzstd-dev libabsl-dev libre2-dev) directory=$PWD/build-arm64 versions
  local usr=$directory/libraries/usr triplet=aarch64-linux-gnu
  need_build_tools
  need "g++-$triplet"
  versions=$(dpkg-query --show "${packages[@]}")
  if [ "$(cat "$directory/versions" 2>/dev/null)" != "$versions" ]; then
    rm -rf "$directory"
    unpack_arm64 "$directory/libraries" "${packages[@]}"
    sed -i "s|=/usr|=$usr|" "$usr/lib/$triplet"/pkgconfig/*.pc
    cp -r "$usr/include/$triplet"/* "$usr/include"
    cat >"$directory/cross.ini" <<TEXT
[binaries]
cpp = ['ccache', '$triplet-g++']
ar = '$triplet-ar'
objcopy = '$triplet-objcopy'
strip = '$triplet-strip'
pkg-config = 'pkg-config'
# Its name before Meson 1.3.
pkgconfig = 'pkg-config'

[properties]
pkg_config_libdir = '$usr/lib/$triplet/pkgconfig'
boost_includedir = '/usr/include'
boost_librarydir = '$usr/lib'

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
TEXT
    echo "$versions" >"$directory/versions"
  fi
  configure build-arm64 --cross-file "$directory/cross.ini" -Dstatic=true -Dtests=disabled
}
