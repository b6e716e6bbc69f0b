#!/usr/bin/env bash
# Follows the README as a new user would: in a fresh Debian, from a clone of HEAD, with no micromamba.
set -euo pipefail
. scripts/setup.sh

release=trixie commands=scripts/try-demo.sh
for argument; do
  case $argument in
    --all) commands+=' && ./dev test' ;;
    [a-z]*) release=$argument ;;
    *) echo 'usage: ./dev test-debian [--all] [RELEASE]' >&2 && exit 2 ;;
  esac
done

need debootstrap debian-archive-keyring ccache git
fetch_headers
mirror=$(debian_mirror)

scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
git clone --quiet "file://$PWD" "$scratch/clone"
# Without .deps, Meson downloads the real archives.
[ ! -d .deps/pkgconfig ] || scripts/stand-in-wraps.sh "$scratch/clone"

# Every mount and process ends with these namespaces.
"${as_root[@]}" unshare --mount --propagation private --pid --fork --mount-proc --kill-child \
  scripts/fresh-debian.sh "$release" "$mirror" "$scratch" env PILLION_WERROR="${PILLION_WERROR:-}" sh -c "$commands"
