#!/usr/bin/env bash
# usage, as PID 1 of new namespaces: podman-host.sh
# Lets `nobody` run rootless podman, with all its state in memory and no cgroups, and then waits.
set -euo pipefail
for tree in /run /tmp /var/tmp /dev/shm; do mount -t tmpfs tmpfs "$tree"; done
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -o remount,bind,ro /sys/fs/cgroup
echo nobody:200000:65536 >/run/subordinates
mount --bind /run/subordinates /etc/subuid
mount --bind /run/subordinates /etc/subgid
install -d -o nobody -m 700 /run/home /run/user
mount --make-rshared /
cat >/run/containers.conf <<'TOML'
[containers]
netns = "host"
cgroups = "disabled"
log_driver = "k8s-file"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
TOML
exec catatonit -P
