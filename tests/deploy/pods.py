"""Runs the examples' pods under rootless podman, doing by hand what a kubelet would."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deploy.cluster import Object, pod_spec
from deploy.hosts import HERE, Host, booted
from support.common import until
from support.sandbox import Sandbox, fetch

FIELDS = {"metadata.name": "the-pod", "metadata.uid": "the-pods-uid", "status.podIP": "127.0.0.2"}


class Podman(Host):
    def __call__(self, *args: str, check: bool = True) -> str:
        return self.run("podman", *args, check=check)


@contextmanager
def boot_podman(pillion_image: Path) -> Iterator[Podman]:
    """With the images `pillion` and `app`, the second made of BusyBox and app/."""
    as_nobody = "setpriv --reuid=nobody --regid=nogroup --clear-groups env".split()
    places = ["HOME=/run/home", "XDG_RUNTIME_DIR=/run/user", "CONTAINERS_CONF=/run/containers.conf"]
    with booted("catatonit", HERE / "podman-host.sh") as init:
        podman = Podman(init, *as_nobody, *places)
        podman("tag", podman.feed(pillion_image, "podman load --quiet").split()[-1], "pillion")
        podman.sh("mkdir -p /tmp/app/bin; cp /bin/busybox /tmp/app/bin; ln -s busybox /tmp/app/bin/sh")
        for program in (HERE / "app").iterdir():
            podman.write(f"/tmp/app/app/{program.stem}", program.read_text(), mode="755")
        podman.sh("tar -cC /tmp/app . | podman import --quiet - app")
        yield podman
        for name in podman("ps", "--all", "--format={{.Names}}").split():
            print(f"--- {name}\n{podman('logs', '--tail=20', name, check=False)}")


class Pod:
    """Only the servers' URLs and the beat's interval differ from the manifest.

    With `operator`, the pod also has the name and the password that docs/kubernetes.md tells a user to add.
    """

    def __init__(
        self, podman: Podman, objects: list[Object], sandbox: Sandbox, operator: bool = True
    ) -> None:
        self._podman, self._spec = podman, pod_spec(objects)
        self._maps = {item["metadata"]["name"]: item["data"] for item in objects if "data" in item}
        self._urls = {"SYNAPSYS_CORE_URL": sandbox.core.url, "PINBOARD_URL": sandbox.pinboard.url}
        self.containers = {
            item["name"]: item for item in self._spec["initContainers"] + self._spec["containers"]
        }
        self.secrets = {"core-token": sandbox.core.token, "pinboard-token": sandbox.pinboard.token}
        if operator:
            self.secrets["core-operator-password"] = sandbox.core.operator_password
            (core,) = (data for data in self._maps.values() if "SYNAPSYS_CORE_URL" in data)
            core["PILLION_CORE_OPERATOR_USER"] = sandbox.core.operator_user
        for volume in self._spec["volumes"]:
            podman.run("install", "-d", "--mode=777", f"/tmp/volumes/{volume['name']}")
            for name, secret in self.secrets.items() if "secret" in volume else ():
                podman.write(f"/tmp/volumes/{volume['name']}/{name}", secret)

    def start(self) -> None:
        for container in self._spec["initContainers"]:
            self.create(container["name"])
            if container.get("restartPolicy") == "Always":
                self.passes(container["name"], "startupProbe")
            else:
                assert self.wait(container["name"]) == 0
        self.create("app")

    def create(self, name: str) -> None:
        container = self.containers[name]
        flags = [f"--env={variable}={value}" for variable, value in self._environment(container).items()]
        for mount in container["volumeMounts"]:
            access = "ro" if mount.get("readOnly") else "rw"
            flags.append(f"--volume=/tmp/volumes/{mount['name']}:{mount['mountPath']}:{access}")
        if user := container["securityContext"].get("runAsUser"):
            flags.append(f"--user={user}:{user}")
        confined = (
            "--read-only --read-only-tmpfs=false --cap-drop=all --security-opt=no-new-privileges".split()
        )
        image = container["image"].rpartition("/")[2].partition(":")[0]
        argv = container.get("command", []) + container["args"]
        self._podman("run", "--detach", "--pull=never", f"--name={name}", *confined, *flags, image, *argv)

    def _environment(self, container: Object) -> dict[str, str]:
        env: dict[str, str] = {}
        for source in container.get("envFrom", []):
            env |= {k: self._urls.get(k, v) for k, v in self._maps[source["configMapRef"]["name"]].items()}
            env["SYNAPSYS_HEARTBEAT_INTERVAL"] = "200ms"
        for entry in container.get("env", []):
            if "value" in entry:
                env[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda match: env[match[1]], entry["value"])
            else:
                env[entry["name"]] = FIELDS[entry["valueFrom"]["fieldRef"]["fieldPath"]]
        return env

    def probe(self, name: str, kind: str) -> bool:
        container = self.containers[name]
        action = container[kind]["httpGet"]
        (port,) = (port["containerPort"] for port in container["ports"] if port["name"] == action["port"])
        try:
            return fetch(f"http://{FIELDS['status.podIP']}:{port}{action['path']}").status == 200
        except ConnectionError:
            return False

    def passes(self, name: str, kind: str) -> None:
        until(lambda: self.probe(name, kind), f"{name}'s {kind}")

    def terminate(self, name: str) -> int:
        self._podman("kill", "--signal=TERM", name)
        return self.wait(name)

    def wait(self, name: str) -> int:
        return int(self._podman("wait", name))
