"""All of a Kubernetes cluster but its node, on the tests' own network."""

import json
import secrets
import ssl
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cluster.guest import HOST
from deploy.hosts import daemon, run
from support.common import until

SERVER = f"https://{HOST}:6443"

Object = dict[str, Any]


class Cluster:
    def __init__(self, directory: Path, token: str) -> None:
        self._directory, self._token = directory, token
        self._authority = (directory / "apiserver.crt").read_text()
        self._tls = ssl.create_default_context(cadata=self._authority)

    def write_kubeconfig(self, folder: Path) -> None:
        (folder / "apiserver.crt").write_text(self._authority)
        config = {
            "clusters": [
                {"name": "it", "cluster": {"server": SERVER, "certificate-authority": "apiserver.crt"}}
            ],
            "users": [{"name": "admin", "user": {"token": self._token}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "admin"}}],
            "current-context": "it",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))

    def kubectl(self, *args: str, **options: Any) -> str:
        places = [f"--kubeconfig={self._directory}/kubeconfig", f"--cache-dir={self._directory}/cache"]
        return run("kubectl", *places, *args, **options)

    def items(self, kind: str) -> list[Object]:
        """Such as "pods". It takes far less from the emulated machine than `kubectl get` does."""
        request = urllib.request.Request(f"{SERVER}/api/v1/{kind}")
        request.add_header("Authorization", f"Bearer {self._token}")
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self._tls)
        with urllib.request.build_opener(*handlers).open(request) as reply:
            return list(json.load(reply)["items"])


@contextmanager
def start_cluster(directory: Path) -> Iterator[Cluster]:
    """Its default namespace enforces the `restricted` level of Pod Security."""
    token = secrets.token_hex()
    (directory / "tokens").write_text(f"{token},admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", directory / "accounts.key", "2048")
    with ExitStack() as stack:
        log = stack.enter_context((directory / "log").open("wb"))

        def start(command: str) -> None:
            stack.enter_context(daemon(*command.split(), cwd=directory, stdout=log, stderr=log))

        start("etcd --data-dir=etcd --unsafe-no-fsync --log-level=error")
        start(
            f"""kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=. --token-auth-file=tokens
            --bind-address={HOST} --advertise-address={HOST} --endpoint-reconciler-type=none
            --service-cluster-ip-range=10.96.0.0/24 --service-account-issuer=https://localhost
            --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key
            --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount,TaintNodesByCondition
            --kubelet-preferred-address-types=InternalIP"""
        )
        until((directory / "apiserver.key").exists, f"the API server, whose log is {log.name}")
        cluster = Cluster(directory, token)
        cluster.write_kubeconfig(directory)
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        until(lambda: cluster.kubectl("get", "--raw=/readyz", check=False) == "ok", "the API server")
        until(lambda: "labeled" in cluster.kubectl("label", "namespace", "default", *levels, check=False))

        alone = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0"
        start(f"kube-scheduler {alone}")
        start(f"kube-controller-manager {alone} --controllers=deployment,replicaset,job,garbagecollector")
        yield cluster
