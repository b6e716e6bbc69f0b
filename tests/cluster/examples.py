"""The shipped manifests, edited only as docs/kubernetes.md says, and the pods that they become."""

import shutil
from pathlib import Path
from typing import Any

from cluster import relay
from cluster.control_plane import Cluster, Object
from cluster.guest import Guest
from support.common import ROOT, until
from support.sandbox import Sandbox
from support.sandbox_types import Process

EXAMPLES = ROOT / "packaging/kubernetes"


class Pod:
    def __init__(self, cluster: Cluster, node: Guest, sandbox: Sandbox, metadata: Object) -> None:
        self._cluster, self._node, self._sandbox = cluster, node, sandbox
        self.name: str = metadata["name"]
        self.uid: str = metadata["uid"]

    def status(self) -> Object:
        """Empty once it is gone."""
        return next(
            (pod["status"] for pod in self._cluster.items("pods") if pod["metadata"]["uid"] == self.uid), {}
        )

    def is_ready(self) -> bool:
        return ("Ready", "True") in [
            (one["type"], one["status"]) for one in self.status().get("conditions", [])
        ]

    def container(self, name: str) -> Object:
        status = self.status()
        every = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
        return next((container for container in every if container["name"] == name), {})

    def _id_of(self, name: str) -> str:
        return str(self.container(name)["containerID"]).rpartition("/")[2]

    def kill(self, name: str) -> None:
        self._node.sh(f"ctr --namespace k8s.io task kill --signal KILL {self._id_of(name)}")

    def restarted(self, name: str, times: int = 1) -> Object:
        """Waits until the container runs again, and gives how it had ended."""

        ended: Object = {}

        def runs_again() -> bool:
            container = self.container(name)
            is_again = container["restartCount"] == times and "running" in container["state"]
            # The kubelet shows the end in either place, and at times for a while in neither.
            if is_again or container["restartCount"] < times:
                ended.update(container["lastState" if is_again else "state"].get("terminated", {}))
            return is_again and bool(ended)

        until(runs_again, f"restart {times} of {name}")
        return ended

    def memory_mib(self, name: str) -> float:
        """What the container holds that the kernel cannot take back."""
        line = self._node.sh(f"grep '^anon ' /sys/fs/cgroup/kubepods/*/pod*/{self._id_of(name)}/memory.stat")
        return int(line.split()[1]) / (1 << 20)

    def sh(self, script: str, check: bool = True) -> str:
        """In the app's container."""
        return self._cluster.kubectl(
            "exec", self.name, "--container=app", "--", "sh", "-c", script, check=check
        )

    def log(self, name: str, *options: str) -> list[str]:
        return self._cluster.kubectl("logs", self.name, f"--container={name}", *options).splitlines()

    def in_core(self, **expected: Any) -> Process:
        return self._sandbox.core.process(worker=self.name, **expected)

    def serves(self, id: str = "a") -> None:
        """Waits until a request for the id reaches this pod through Pinboard."""
        until(
            lambda: self._sandbox.pinboard.fetch(f"/threads/{id}/").text == self.name, f"{id} on {self.name}"
        )


class Examples:
    def __init__(self, cluster: Cluster, node: Guest, sandbox: Sandbox, copy: Path) -> None:
        self._cluster, self._node, self._sandbox, self._copy = cluster, node, sandbox, copy
        shutil.copytree(EXAMPLES, copy)
        self.edit("core", "https://core.example.com", relay.CORE)
        self.edit("pinboard", "https://pinboard.example.com", relay.PINBOARD)
        self.edit("otlp", "https://otlp.example.com", relay.OTLP)
        for name in ("sidecar", "entrypoint", "job", "schedule"):
            self.edit(name, "registry.example.com", "localhost")
        self.secrets = {"core-token": sandbox.core.token, "pinboard-token": sandbox.pinboard.token}

    def edit(self, example: str, old: str, new: str) -> None:
        files = [file for file in (self._copy / example).iterdir() if old in file.read_text()]
        assert files, f"{example} has no {old!r}"
        for file in files:
            file.write_text(file.read_text().replace(old, new))

    def add_flags(self, example: str, *flags: str) -> None:
        """To the arguments of the app's container."""
        self.edit(example, "--name=web", ", ".join([*flags, "--name=web"]))

    def add_operator(self) -> None:
        self.secrets["core-operator-password"] = self._sandbox.core.operator_password
        self.edit("core", "# - PILLION_CORE_OPERATOR_USER=NAME", "- PILLION_CORE_OPERATOR_USER=operator")

    def store_secrets(self) -> None:
        literals = [f"--from-literal={name}={secret}" for name, secret in self.secrets.items()]
        secret = self._cluster.kubectl(
            "create", "secret", "generic", "pillion", "--dry-run=client", "-oyaml", *literals
        )
        self._cluster.kubectl("apply", "--filename=-", input=secret)

    def pods(self) -> list[Pod]:
        return [
            Pod(self._cluster, self._node, self._sandbox, pod["metadata"])
            for pod in self._cluster.items("pods")
        ]

    def apply(self, example: str) -> Pod:
        """Gives its first pod."""
        self.store_secrets()
        self._cluster.kubectl("apply", "--kustomize", str(self._copy / example))
        return until(self.pods, "a pod")[0]

    def serve(self, example: str, layout: str | None = None) -> Pod:
        """One pod of a server, ready, and holding the id `a`."""
        self.edit(layout or example, "replicas: 2", "replicas: 1")
        pod = self.apply(example)
        until(pod.is_ready, "a ready pod")
        pod.serves()
        return pod

    def clear(self) -> None:
        """Shows what each pod printed, and removes everything."""
        print(self._cluster.kubectl("get", "events", "--sort-by=.lastTimestamp"))
        for pod in self.pods():
            print(
                self._cluster.kubectl(
                    "logs", pod.name, "--all-containers", "--prefix", "--tail=20", check=False
                )
            )
        self._cluster.kubectl("delete", "deployments,replicasets,jobs", "--all", "--cascade=orphan")
        self._cluster.kubectl("delete", "pods", "--all", "--grace-period=1")
        self._cluster.kubectl("delete", "events,secrets", "--all")
