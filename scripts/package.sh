#!/usr/bin/env bash
# Builds each named artefact into dist/, or those for arm64 into dist/arm64/. This machine's image and tarball take
# the static programs from $PILLION_BUILD, or else from build/.
set -euo pipefail
. scripts/setup.sh
. scripts/arm64.sh
umask 022

version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build | head -1)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# Installs the static programs for $machine, and all that goes with them, and sets $root to their prefix.
stage_static() {
  root=$stage/$machine/usr/local
  [ ! -d "$root" ] || return 0
  local build=${PILLION_BUILD:-build}
  if [ "$machine" = "$(uname -m)" ]; then
    configure "$build" -Dstatic=true -Dtests=enabled
  else
    build='build-arm64'
    configure_arm64
  fi
  meson compile -C "$build" pillion pillion-sandbox
  meson install -C "$build" --quiet --no-rebuild --strip --skip-subprojects --destdir "$stage/$machine"
  if readelf --program-headers "$root/bin/pillion" | grep INTERP >/dev/null; then
    echo "dev: $build is not static; run: meson configure $build -Dstatic=true" >&2
    exit 1
  fi
}

# notices static|image
notices() {
  cat packaging/debian/copyright
  packaging/notices.sh "$1"
}

package_tarball() {
  stage_static
  local name=pillion-$version-linux-$machine
  mkdir -p "$root/share/doc/pillion"
  notices static >"$root/share/doc/pillion/copyright"
  tar --create --gzip --file "$dist/$name.tar.gz" --directory "$root" --transform "s|^\.|$name|" \
    --sort name --owner 0 --group 0 --numeric-owner --mtime "$(git log -1 --format=%cI)" .
  echo "$dist/$name.tar.gz"
}

package_image() {
  stage_static
  need buildah ca-certificates
  local context=$stage/$machine/image archive=$dist/pillion-$version-image.tar platform=()
  [ "$machine" != aarch64 ] || platform=(--platform linux/arm64)
  mkdir -p "$context"
  cp "$root/bin/pillion" "$context"
  # Mozilla's list, not this host's bundle, which may hold authorities of its own.
  awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$context/ca-certificates.crt"
  cp -a /usr/share/zoneinfo "$context"
  rm -rf "$context"/zoneinfo/{localtime,posix,right}
  notices image >"$context/copyright"
  rm -f "$archive"
  buildah --root "$stage/storage" --runroot "$stage/run" --storage-driver vfs build --quiet --isolation chroot \
    "${platform[@]}" --timestamp "$(git log -1 --format=%ct)" --label "org.opencontainers.image.version=$version" \
    --file packaging/image/Containerfile --tag "docker-archive:$archive:localhost/pillion:$version" "$context" >/dev/null
  echo "$archive"
}

package_deb() {
  need_build_tools
  need build-essential debhelper
  local source=$stage/deb/pillion maintainer boost
  boost=$(dpkg-query --search /usr/include/boost/version.hpp)
  maintainer="$(git config user.name) <$(git config user.email)>" || maintainer=$(git log -1 --format='%an <%ae>')
  mkdir -p "$source"
  { git ls-files -co --exclude-standard; ls -d .deps subprojects/packagecache 2>/dev/null || true; } |
    tar --create --ignore-failed-read --files-from - | tar --extract --directory "$source"
  cp -r packaging/debian "$source"
  sed -i -e "s|@VERSION@|$version|; s|@MAINTAINER@|${maintainer//&/\\&}|; s|@BOOST@|${boost%%:*}|" \
    -e "$(git log -1 --format='s|@COMMIT@|%h|; s|@DATE@|%cD|')" "$source"/debian/{control,changelog}
  # debhelper hides $HOME, and the cache with it.
  env --chdir "$source" CCACHE_BASEDIR="$source" CCACHE_DIR="$(ccache --get-config cache_dir)" \
    dpkg-buildpackage --build=binary --no-sign
  mv "$stage"/deb/pillion_*.deb dist/
  ls dist/pillion_"$version"_*.deb
}

[ $# -gt 0 ] || set -- deb {tarball,image}{,-arm64}
if [[ ! " $*" =~ ^(\ (deb|(image|tarball)(-arm64)?))+$ ]]; then
  echo 'usage: ./dev package [deb|tarball|image|tarball-arm64|image-arm64]...' >&2
  exit 2
fi
for artefact; do
  machine=$(uname -m) dist=dist
  [[ $artefact != *-arm64 ]] || machine=aarch64 dist=dist/arm64
  mkdir -p "$dist"
  "package_${artefact%-arm64}"
done
