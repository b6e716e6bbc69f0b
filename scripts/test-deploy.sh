#!/usr/bin/env bash
# Builds the artefacts and tests them under real systemd, podman and a Kubernetes API server.
# Arguments go to pytest.
set -euo pipefail
. scripts/setup.sh
need python3-pytest python3-pytest-timeout systemd lintian iproute2 openssl procps \
  podman buildah crun catatonit uidmap busybox-static dnsmasq-base

# Without micromamba, etcd, kube-apiserver and kubectl must be on the PATH.
kubernetes=$PWD/build-kubernetes
if [ ! -x "$kubernetes/bin/kube-apiserver" ] && command -v micromamba >/dev/null; then
  micromamba create -qy -p "$kubernetes" -c conda-forge kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd >/dev/null
fi

scripts/package.sh tarball image deb

# The tests get a network with nothing but loopback, and whatever they start ends with them.
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo --preserve-env)
exec "${as_root[@]}" env PATH="$PATH:/usr/sbin:$kubernetes/bin" \
  unshare --net --pid --fork --mount-proc --kill-child catatonit -- "$python" -m pytest --quiet tests/deploy "$@"
