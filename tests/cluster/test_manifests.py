"""The Kustomize examples, before the API server."""

import json
from typing import Any

import pytest
from cluster.control_plane import Cluster, Object
from cluster.examples import EXAMPLES

pytestmark = pytest.mark.quick

WORKLOADS = ["entrypoint", "sidecar", "job", "schedule", "otlp"]


def submit(cluster: Cluster, *args: str, **options: Any) -> str:
    """A dry run in which an unknown field, or any warning, is an error."""
    strictly = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", "--output=json"]
    return cluster.kubectl("apply", *strictly, *args, **options)


def pod_spec(cluster: Cluster, example: str) -> Object:
    objects = json.loads(submit(cluster, "--kustomize", str(EXAMPLES / example)))["items"]
    (workload,) = (item for item in objects if item["kind"] != "ConfigMap")
    return dict(workload["spec"]["template"]["spec"])


def submit_pod(cluster: Cluster, spec: Object, check: bool = True) -> str:
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
    return submit(cluster, "--filename=-", input=json.dumps(pod), check=check)


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.iterdir()))
def test_every_manifest_passes_strict_validation(cluster: Cluster, name: str) -> None:
    assert '"uid"' in submit(cluster, "--kustomize", str(EXAMPLES / name))


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_pod_is_admitted_as_restricted(cluster: Cluster, name: str) -> None:
    assert json.loads(submit_pod(cluster, pod_spec(cluster, name)))["status"]["phase"] == "Pending"


def test_the_server_refuses_a_typo_and_a_lax_pod(cluster: Cluster) -> None:
    spec = pod_spec(cluster, "sidecar")
    assert "unknown field" in submit_pod(cluster, spec | {"contaners": []}, check=False)
    assert "violates PodSecurity" in submit_pod(cluster, spec | {"securityContext": {}}, check=False)


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_shutdown_timeouts_fit_in_the_grace_period(cluster: Cluster, name: str) -> None:
    spec = pod_spec(cluster, name)
    commands = [one.get("command", []) + one["args"] for one in spec["initContainers"] + spec["containers"]]
    words = [word for command in commands if "--check" not in command for word in command]
    flags = [word for word in words if word.startswith("--shutdown-timeout=")]
    assert len(flags) == sum(words.count(command) for command in ("run", "shim", "sidecar"))
    seconds = sum(int(flag.partition("=")[2].removesuffix("s")) for flag in flags)
    assert 0 < spec["terminationGracePeriodSeconds"] - seconds <= 5
