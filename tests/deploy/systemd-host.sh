#!/usr/bin/env bash
# usage, as PID 1 of new namespaces: systemd-host.sh EMPTY_DIRECTORY
# Boots systemd and the journal, and nothing else, on a root that has this system's programs and keeps every
# change in memory.
set -euo pipefail
mount -t tmpfs -o mode=755 tmpfs "$1"
cd "$1"

for tree in usr etc var/lib/dpkg; do
  mkdir -p "$tree" ".changes/$tree"/{upper,work}
  mount -t overlay -o "lowerdir=/$tree,upperdir=.changes/$tree/upper,workdir=.changes/$tree/work" overlay "$tree"
done
mkdir -p proc sys dev run root srv var/{cache,log} .old
mkdir -m 1777 tmp var/tmp
for name in bin sbin lib lib64; do ln -s "usr/$name" "$name"; done
ln -s ../run var/run

mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs dev
cp -a /dev/{null,zero,full,random,urandom,tty} dev
mkdir dev/{pts,shm}
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

# Hide this system's units, and any Pillion of its own.
for tree in etc/systemd usr/lib/systemd/system usr/local; do mount -t tmpfs -o mode=755 tmpfs "$tree"; done
rm -rf etc/{machine-id,pillion,credstore} usr/sbin/policy-rc.d
systemd-id128 new >etc/machine-id
cp /usr/lib/systemd/system/systemd-journald.{service,socket} usr/lib/systemd/system
for target in sysinit basic multi-user; do echo '[Unit]' >"usr/lib/systemd/system/$target.target"; done
printf '[Journal]\nReadKMsg=no\nAudit=no\n' >etc/systemd/journald.conf

pivot_root . .old
umount --lazy /.old
mount --make-rshared /
exec env -i container=test SYSTEMD_GENERATOR_PATH=/none \
  setpriv --bounding-set -sys_boot,-sys_module,-sys_time,-sys_rawio,-syslog \
  /usr/lib/systemd/systemd --unit=systemd-journald.service
