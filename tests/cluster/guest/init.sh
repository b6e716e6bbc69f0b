#!/bin/sh
# PID 1 of the guest, whose lasting disk is at /data. It joins the tests' network, and gives them a shell on port 22.
set -eu
[ $$ = 1 ] || { echo 'this is only for the guest of ./dev test-cluster' >&2 && exit 2; }
export PATH=/usr/sbin:/usr/bin HOME=/root

mkdir -p /dev/pts /dev/shm
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /run
mount --make-rshared /
ln -s /proc/self/fd /dev/fd
hostname node
echo '127.0.0.1 localhost node' >/etc/hosts

modprobe -a virtio_net bridge
ip link add pods address 02:00:00:00:00:01 type bridge
ip link set eth0 master pods
ip address add 10.88.0.1/24 dev pods
for link in lo eth0 pods; do ip link set "$link" up; done

cd /data
exec catatonit -- busybox nc -ll -p 22 -e /bin/sh
