"""A real Kubernetes API server on loopback. It has no nodes and no controllers."""

import json
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from deploy.hosts import daemon, run
from support.common import ROOT, until

EXAMPLES = ROOT / "packaging/kubernetes"

Object = dict[str, Any]


class Cluster:
    def __init__(self, directory: Path, token: str) -> None:
        self._kubectl = [
            "kubectl",
            "--kubeconfig=/dev/null",
            "--server=https://127.0.0.1:6443",
            f"--certificate-authority={directory}/apiserver.crt",
            f"--cache-dir={directory}/cache",
            f"--token={token}",
        ]

    def kubectl(self, *args: str, **options: Any) -> str:
        return run(*self._kubectl, *args, **options)

    def submit(self, *args: str, **options: Any) -> str:
        """A dry run in which an unknown field, or any warning, is an error."""
        strictly = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", "--output=json"]
        return self.kubectl("apply", *strictly, *args, **options)

    def example(self, name: str) -> list[Object]:
        """The example's objects as the server would store them, defaults included."""
        return list(json.loads(self.submit("--kustomize", str(EXAMPLES / name)))["items"])


def pod_spec(objects: list[Object]) -> Object:
    (workload,) = (item for item in objects if item["kind"] != "ConfigMap")
    return dict(workload["spec"]["template"]["spec"])


@contextmanager
def start_cluster(directory: Path) -> Iterator[Cluster]:
    """Its default namespace enforces the `restricted` level of Pod Security."""
    token = secrets.token_hex()
    (directory / "tokens").write_text(f"{token},admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", directory / "accounts.key", "2048")
    etcd = "etcd --data-dir=etcd --unsafe-no-fsync --log-level=error"
    server = """kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=. --token-auth-file=tokens
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
        --service-cluster-ip-range=127.1.0.0/24 --service-account-issuer=https://localhost
        --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key
        --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount"""
    with ExitStack() as stack:
        log = stack.enter_context((directory / "log").open("wb"))
        for command in (etcd, server):
            stack.enter_context(daemon(*command.split(), cwd=directory, stdout=log, stderr=log))
        cluster = Cluster(directory, token)
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]

        def labelled() -> bool:
            return "labeled" in cluster.kubectl("label", "namespace", "default", *levels, check=False)

        until(labelled, f"the API server, whose log is {log.name}", timeout=100)
        until(lambda: cluster.kubectl("get", "--raw=/readyz", check=False) == "ok", "the API server")
        yield cluster
