"""The Kustomize examples, before a real API server."""

import json

import pytest
from deploy.cluster import EXAMPLES, Cluster, Object, pod_spec

WORKLOADS = ["entrypoint", "sidecar", "job"]


def submit_pod(cluster: Cluster, spec: Object, check: bool = True) -> str:
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
    return cluster.submit("--filename=-", input=json.dumps(pod), check=check)


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.iterdir()))
def test_every_manifest_passes_strict_validation(cluster: Cluster, name: str) -> None:
    assert '"uid"' in cluster.submit("--kustomize", str(EXAMPLES / name))


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_pod_is_admitted_as_restricted(cluster: Cluster, name: str) -> None:
    assert json.loads(submit_pod(cluster, pod_spec(cluster.example(name))))["status"]["phase"] == "Pending"


def test_the_server_refuses_a_typo_and_a_lax_pod(cluster: Cluster) -> None:
    spec = pod_spec(cluster.example("sidecar"))
    assert "unknown field" in submit_pod(cluster, spec | {"contaners": []}, check=False)
    assert "violates PodSecurity" in submit_pod(cluster, spec | {"securityContext": {}}, check=False)


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_shutdown_timeouts_fit_in_the_grace_period(cluster: Cluster, name: str) -> None:
    spec = pod_spec(cluster.example(name))
    containers = spec["initContainers"] + spec["containers"]
    words = [word for container in containers for word in container.get("command", []) + container["args"]]
    flags = [word for word in words if word.startswith("--shutdown-timeout=")]
    assert len(flags) == sum(words.count(command) for command in ("run", "shim", "sidecar"))
    seconds = sum(int(flag.partition("=")[2].removesuffix("s")) for flag in flags)
    assert 0 < spec["terminationGracePeriodSeconds"] - seconds <= 5
