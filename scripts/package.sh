#!/usr/bin/env bash
# Builds each named artefact into dist/. The image and the tarball take the static programs from
# $PILLION_BUILD, or else from build/.
set -euo pipefail
. scripts/setup.sh
umask 022

build=${PILLION_BUILD:-build}
version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build | head -1)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# Installs the static programs, and all that goes with them, under $stage/static.
stage_static() {
  [ ! -d "$stage/static" ] || return 0
  configure "$build" -Dstatic=true -Dtests=enabled
  meson compile -C "$build" pillion pillion-sandbox
  meson install -C "$build" --quiet --no-rebuild --strip --skip-subprojects --destdir "$stage/static"
  if readelf --program-headers "$stage/static/usr/local/bin/pillion" | grep INTERP >/dev/null; then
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
  local name root=$stage/static/usr/local
  name=pillion-$version-linux-$(uname -m)
  mkdir -p "$root/share/doc/pillion"
  notices static >"$root/share/doc/pillion/copyright"
  tar --create --gzip --file "dist/$name.tar.gz" --directory "$root" --transform "s|^\.|$name|" \
    --sort name --owner 0 --group 0 --numeric-owner --mtime "$(git log -1 --format=%cI)" .
  echo "dist/$name.tar.gz"
}

package_image() {
  stage_static
  need buildah ca-certificates
  local context=$stage/image archive=dist/pillion-$version-image.tar
  mkdir "$context"
  cp "$stage/static/usr/local/bin/pillion" "$context"
  # Mozilla's list, not this host's bundle, which may hold authorities of its own.
  awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$context/ca-certificates.crt"
  notices image >"$context/copyright"
  rm -f "$archive"
  buildah --root "$stage/storage" --runroot "$stage/run" --storage-driver vfs build --quiet --isolation chroot \
    --timestamp "$(git log -1 --format=%ct)" --label "org.opencontainers.image.version=$version" \
    --file packaging/image/Containerfile --tag "docker-archive:$archive:localhost/pillion:$version" "$context" >/dev/null
  echo "$archive"
}

package_deb() {
  need_build_tools
  need build-essential debhelper
  local source=$stage/deb/pillion maintainer
  maintainer="$(git config user.name) <$(git config user.email)>" || maintainer=$(git log -1 --format='%an <%ae>')
  mkdir -p "$source"
  { git ls-files -co --exclude-standard; ls -d .deps subprojects/packagecache 2>/dev/null || true; } |
    tar --create --ignore-failed-read --files-from - | tar --extract --directory "$source"
  cp -r packaging/debian "$source"
  sed -i -e "s|@VERSION@|$version|; s|@MAINTAINER@|${maintainer//&/\\&}|" \
    -e "$(git log -1 --format='s|@COMMIT@|%h|; s|@DATE@|%cD|')" "$source"/debian/{control,changelog}
  # debhelper hides $HOME, and the cache with it.
  env --chdir "$source" CCACHE_BASEDIR="$source" CCACHE_DIR="$(ccache --get-config cache_dir)" \
    dpkg-buildpackage --build=binary --no-sign
  mv "$stage"/deb/pillion_*.deb dist/
  ls dist/pillion_"$version"_*.deb
}

if [[ ! " $*" =~ ^(\ (deb|image|tarball))+$ ]]; then
  echo 'usage: ./dev package deb|image|tarball...' >&2
  exit 2
fi
mkdir -p dist
for artefact; do "package_$artefact"; done
