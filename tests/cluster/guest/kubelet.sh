#!/bin/sh
# Makes the guest a node, with the images in /data/*.tar and the cluster in /data/kubeconfig.
set -eu
if [ "$(hostname)" != node ] || [ ! -f /data/init.sh ]; then
  echo 'this is only for the guest of ./dev test-cluster' >&2
  exit 2
fi

modprobe -a overlay veth
mkdir -p /etc/cni/net.d /etc/containerd /var/log
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
: >/etc/resolv.conf
cat >/etc/cni/net.d/pods.conflist <<'JSON'
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "ipam":
  {"type": "host-local", "ranges": [[{"subnet": "10.88.0.0/24", "rangeEnd": "10.88.0.200"}]]}}]}
JSON
cat >/etc/containerd/config.toml <<'TOML'
version = 2
root = "/data/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
cni.bin_dir = "/usr/lib/cni"
TOML
cat >/etc/kubelet.yaml <<'YAML'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
makeIPTablesUtilChains: false
YAML

containerd </dev/null >/var/log/containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done
for image in /data/*.tar; do ctr --namespace k8s.io images import "$image"; done
# It keeps each dead container, so that a status can always say how that ended.
kubelet --kubeconfig=/data/kubeconfig --config=/etc/kubelet.yaml --root-dir=/data/kubelet --node-ip=10.88.0.1 \
  --minimum-container-ttl-duration=1h </dev/null >/var/log/kubelet.log 2>&1 &
