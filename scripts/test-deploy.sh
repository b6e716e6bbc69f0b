#!/usr/bin/env bash
# Builds the artefacts and tests them under real systemd and podman. Arguments go to pytest.
set -euo pipefail
. scripts/setup.sh
need systemd lintian openssl procps podman buildah crun uidmap busybox-static dnsmasq-base qemu-user

scripts/package.sh
run_apart tests/deploy "$@"
