#!/usr/bin/env bash
# Runs the Kubernetes examples under a real kubelet, and cuts the power, in an emulated machine.
# Arguments go to pytest.
set -euo pipefail
. scripts/setup.sh
need qemu-system-x86 e2fsprogs debootstrap debian-archive-keyring openssl busybox-static nginx-light curl

kubernetes=$PWD/build-kubernetes
if [ ! -x "$kubernetes/bin/kubelet" ] && command -v micromamba >/dev/null; then
  micromamba create -qy -p "$kubernetes" -c conda-forge etcd kubernetes-{server,client,node}=1.34.3 >/dev/null
fi
PATH=$PATH:/usr/sbin:$kubernetes/bin
for program in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl kubelet; do
  command -v "$program" >/dev/null && continue
  echo "dev: $program is missing; install micromamba, or put etcd and Kubernetes 1.34 on the PATH" >&2
  exit 1
done

if [ ! build-guest/root.img -nt scripts/build-guest.sh ] || [ ! build-guest/root.img -nt scripts/test-cluster.sh ]; then
  mkdir -p build-guest
  "${as_root[@]}" scripts/build-guest.sh "$(debian_mirror)" "$(command -v kubelet)" build-guest
fi
build_release
scripts/package.sh image
run_apart tests/cluster "$@"
