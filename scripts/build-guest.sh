#!/usr/bin/env bash
# usage, as root: build-guest.sh MIRROR KUBELET DIRECTORY
# Writes the kernel and the root disk of the machine that ./dev test-cluster emulates: Debian 13, with containerd.
set -euo pipefail
mirror=$1 kubelet=$2 directory=$3
PATH=$PATH:/usr/sbin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root

echo 'dev: building the guest' >&2
packages=linux-image-cloud-amd64,kmod,iproute2,iptables,busybox-static,catatonit,containerd,runc,containernetworking-plugins
log=$(debootstrap --download-only --variant=minbase --include=$packages trixie "$scratch/download" ${mirror:+"$mirror"} 2>&1) ||
  { echo "$log" >&2 && exit 1; }
# Unpacked and not installed: a package's scripts could start a daemon, or change the kernel of this machine.
find "$scratch/download" -name '*.deb' -print0 | sort -z | xargs -0 -I{} dpkg-deb --extract {} "$root"
chroot "$root" depmod "$(ls "$root/usr/lib/modules")"
cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
for name in iptables ip6tables; do ln -s "$name-nft" "$root/usr/sbin/$name"; done
install "$kubelet" "$root/usr/bin"
mkdir "$root/data"

install --mode=644 "$root"/boot/vmlinuz-* "$directory/kernel"
mkfs.ext4 -q -F -d "$root" "$directory/root.img.new" 2G >/dev/null
mv "$directory"/root.img{.new,}
