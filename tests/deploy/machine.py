"""A host with real systemd as its PID 1."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deploy.hosts import HERE, Host, booted, run
from support.common import until


class Machine(Host):
    def systemctl(self, *args: str, **options: Any) -> str:
        return self.run("systemctl", *args, **options)

    def show(self, name: str, unit: str = "pillion") -> str:
        return self.systemctl("show", "--value", f"--property={name}", unit)

    def reaches(self, unit: str = "pillion", **properties: str) -> None:
        for name, value in properties.items():
            until(lambda: self.show(name, unit) == value, f"{unit} to have {name}={value}")

    def override(self, settings: str) -> None:
        self.write("/etc/systemd/system/pillion.service.d/override.conf", f"[Service]\n{settings}\n")
        self.systemctl("daemon-reload")

    def be_strict(self) -> None:
        drop_in = "/etc/systemd/system/pillion.service.d/strict.conf"
        self.run("install", "-Dm644", "/usr/share/pillion/strict.conf", drop_in)
        self.systemctl("daemon-reload")

    def configure(self, toml: str) -> None:
        self.write("/etc/pillion/pillion.toml", toml)

    def credential(self, name: str, secret: str) -> None:
        self.write(f"/etc/credstore/{name}", secret + "\n", mode="600")

    def journal(self, *args: str) -> str:
        return self.run("journalctl", "--output=cat", *args)

    def logs(self, text: str, *args: str) -> None:
        """Waits for the text in the journal."""
        until(lambda: text in self.journal(*args), f"{text!r} in the journal")

    def processes(self, *args: str) -> dict[str, dict[str, Any]]:
        status = json.loads(self.run("pillion", "status", "--json", *args))
        return {process["name"]: process for process in status["processes"]}

    def install_deb(self, package: Path) -> None:
        self.feed(package, "cat >/tmp/pillion.deb; dpkg --no-triggers --install /tmp/pillion.deb")


@contextmanager
def private_cgroup() -> Iterator[Path]:
    mount = run("findmnt", "--noheadings", "--first-only", "--types=cgroup2", "--output=TARGET")
    cgroup = Path(mount) / f"pillion-test-{uuid.uuid4().hex}"
    cgroup.mkdir()
    try:
        yield cgroup
    finally:
        (cgroup / "cgroup.kill").write_text("1")
        until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), "the machine to end")
        run("find", cgroup, "-depth", "-type", "d", "-delete")


@contextmanager
def boot_machine(root: Path) -> Iterator[Machine]:
    root.mkdir()
    with private_cgroup() as cgroup:

        def join() -> None:
            (cgroup / "cgroup.procs").write_text("0")

        with booted("systemd", HERE / "systemd-host.sh", root, preexec_fn=join) as init:
            machine = Machine(init)
            until(lambda: machine.systemctl("is-system-running", check=False) == "running", "the boot")
            yield machine
            print(machine.journal())
