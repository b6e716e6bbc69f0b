#!/usr/bin/env bash
# usage, as PID 1 of new mount and PID namespaces: fresh-debian.sh RELEASE MIRROR DIRECTORY COMMAND...
# Installs a minimal Debian in memory, and runs the command there in a copy of DIRECTORY/clone. Of this machine's
# files it sees only the compiler's cache, /dev and /sys.
set -euo pipefail
[ $$ = 1 ] || { echo 'dev: this is for ./dev test-debian to run' >&2 && exit 2; }
release=$1 mirror=$2 clone=$3/clone root=$3/root
shift 3
PATH=$PATH:/usr/sbin

mkdir "$root"
mount -t tmpfs -o mode=755 tmpfs "$root"
echo "dev: installing Debian $release" >&2
log=$(debootstrap --variant=minbase --include=ca-certificates,curl,git "$release" "$root" ${mirror:+"$mirror"} 2>&1) ||
  { echo "$log" >&2 && exit 1; }

# How this machine reaches its mirror, and how its programs reach the network.
apt-config dump | sed -En '/^Acquire::(https?::|Check-)/p' >"$root/etc/apt/apt.conf.d/50host"
mapfile -t proxies < <(env | grep -iE '^(https?|no)_proxy=')
printf '127.0.0.1 localhost %s\n::1 localhost\n' "$(uname -n)" >"$root/etc/hosts"
# There is no init here to tell a package that its server is not wanted.
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"

cp -r "$clone" "$root/root/pillion"
cache=$(ccache --get-config cache_dir)
mkdir -p "$cache" "$root"/{root/.cache/ccache,.old}
mount --bind "$cache" "$root/root/.cache/ccache"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
mount -t proc proc "$root/proc"

# Unlike chroot, this leaves the tests able to make user namespaces.
cd "$root"
pivot_root . .old
hash -r
umount --lazy /.old
cd /root/pillion
# The shell stays, to reap orphans.
env -i HOME=/root LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "${proxies[@]}" "$@" &
trap 'exit 130' INT TERM
wait $!
