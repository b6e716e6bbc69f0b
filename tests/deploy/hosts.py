"""Throwaway hosts, each in namespaces of its own. They share the tests' network, which is only loopback."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest
from support.common import alive, proc_status, until

HERE = Path(__file__).parent
PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"


def run(*argv: str | Path, check: bool = True, **options: Any) -> str:
    """What the command printed on stdout, or with `check=False` on both streams."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, f"{argv} exited {done.returncode}\n{done.stdout}{done.stderr}"
    return str(done.stdout if check else done.stdout + done.stderr).strip()


def claim_network(command: str) -> None:
    """Brings loopback up, or ends the tests if the network is not a new one."""
    if run("ip", "link", "show", "up"):
        pytest.exit(f"these tests need a network of their own; run ./dev {command}", returncode=2)
    run("ip", "link", "set", "lo", "up")


@contextmanager
def daemon(*argv: str | Path, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs the command for the length of a `with` block."""
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Host:
    def __init__(self, init: int, *prefix: str) -> None:
        self.init = init
        self._enter = ["nsenter", f"--target={init}", "--all", "env", "-i", PATH, *prefix]

    def run(self, *argv: str, **options: Any) -> str:
        return run(*self._enter, *argv, **options)

    def sh(self, script: str, **options: Any) -> str:
        return self.run("sh", "-ec", script, **options)

    def write(self, path: str, content: str, mode: str = "644") -> None:
        self.sh(f"install -D --mode={mode} /dev/null {path}; cat >{path}", input=content)

    def feed(self, file: Path, script: str) -> str:
        """Runs the script with one of our files, which the host cannot see, as its input."""
        with file.open("rb") as content:
            return self.sh(script, stdin=content)


@contextmanager
def booted(init_name: str, *argv: str | Path, **options: Any) -> Iterator[int]:
    """Runs the command as PID 1 of new namespaces. Gives its pid, once it has become that program."""
    namespaces = ["--pid", "--mount-proc", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child"]
    with daemon("unshare", *namespaces, *argv, **options) as keeper:

        def init() -> int | None:
            assert keeper.poll() is None, f"{argv} failed"
            children = Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children").read_text().split()
            return next(
                (int(pid) for pid in children if proc_status(int(pid)).get("Name") == init_name), None
            )

        pid = until(init, init_name)
        yield pid
    until(lambda: not alive(pid), "the host to end")
