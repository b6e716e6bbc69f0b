#!/usr/bin/env bash
# Builds the artefacts and tests them under real systemd, podman and a Kubernetes API server.
# Arguments go to pytest.
set -euo pipefail
. scripts/setup.sh
need python3-pytest python3-pytest-timeout systemd lintian iproute2 openssl procps \
  podman buildah crun catatonit uidmap busybox-static dnsmasq-base qemu-user

kubernetes=$PWD/build-kubernetes
if [ ! -x "$kubernetes/bin/kube-apiserver" ] && command -v micromamba >/dev/null; then
  micromamba create -qy -p "$kubernetes" -c conda-forge kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd >/dev/null
fi
PATH=$PATH:/usr/sbin:$kubernetes/bin
for program in etcd kube-apiserver kubectl; do
  command -v "$program" >/dev/null && continue
  echo "dev: $program is missing; install micromamba, or put etcd, kube-apiserver and kubectl on the PATH" >&2
  exit 1
done

scripts/package.sh

# The tests get a network with nothing but loopback, and whatever they start ends with them.
# Under sudo, they must leave no file of root's in the user's checkout or compiler cache.
[ "$(id -u)" = 0 ] || as_root=(sudo --preserve-env env PYTHONDONTWRITEBYTECODE=1 CCACHE_READONLY=1 CCACHE_NOSTATS=1)
exec "${as_root[@]}" env PATH="$PATH" \
  unshare --net --pid --fork --mount-proc --kill-child catatonit -- "$python" -m pytest --quiet tests/deploy "$@"
