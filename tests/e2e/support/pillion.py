"""Runs the real binary in a directory and environment of its own."""

import json
import os
import signal
import subprocess
import textwrap
from pathlib import Path
from typing import Any

from support.common import PILLION, until


class Running:
    """One Pillion in the background, with its stdout and stderr in files."""

    def __init__(self, argv: list[str], stem: Path, **options: Any) -> None:
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            defaults: dict[str, Any] = {
                "stdin": subprocess.DEVNULL,
                "stdout": out,
                "stderr": err,
                "start_new_session": True,
            }
            self.process = subprocess.Popen(argv, **(defaults | options))
        self.pid = self.process.pid

    @property
    def out(self) -> str:
        return self._out.read_text(errors="replace")

    @property
    def err(self) -> str:
        return self._err.read_text(errors="replace")

    def prints(self, text: str) -> None:
        """Waits for the text on either stream."""
        until(lambda: text in self.out or text in self.err, f"{text!r} from Pillion")

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def wait(self, timeout: float = 30) -> int:
        """The exit status, as a shell would report it."""
        code = self.process.wait(timeout)
        return 128 - code if code < 0 else code

    def stop(self) -> int:
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Workspace:
    """A project directory. Whatever is started here ends with the test."""

    def __init__(self, directory: Path) -> None:
        self.dir = directory / "project"
        self.dir.mkdir()
        self._captures = directory
        self._started: list[Running] = []
        self.env = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")} | {
            "PATH": "/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(directory),
            "LANG": "C.UTF-8",
        }

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name: str) -> str:
        """A file's text, or nothing if it does not exist yet."""
        path = self.dir / name
        return path.read_text() if path.exists() else ""

    def pid_in(self, name: str) -> int:
        """Waits for a child to write a pid to this file."""
        return int(until(lambda: self.read(name).strip(), f"a pid in {name}"))

    def up(self, toml: str, *args: str, env: dict[str, str] | None = None) -> Running:
        """Starts `pillion up` with this pillion.toml."""
        self.write("pillion.toml", textwrap.dedent(toml))
        return self.start("up", *args, env=env)

    def spawn(self, argv: list[str], env: dict[str, str] | None = None, **options: Any) -> Running:
        """Starts any program in the background."""
        stem = self._captures / f"capture-{len(self._started)}"
        self._started.append(Running(argv, stem, cwd=self.dir, env=self.env | (env or {}), **options))
        return self._started[-1]

    def start(self, *args: str, env: dict[str, str] | None = None, **options: Any) -> Running:
        """Starts `pillion ARGS` in the background."""
        return self.spawn([PILLION, *args], env, **options)

    def run(
        self, *args: str, env: dict[str, str] | None = None, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs `pillion ARGS` to its end."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run(
            [PILLION, *args],
            cwd=self.dir,
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            timeout=60,
            start_new_session=True,
            **options,
        )

    def status(self, *args: str) -> dict[str, Any]:
        """`pillion status --json`, once a Pillion answers."""
        answer = until(lambda: self.run("status", "--json", *args).stdout, "pillion status")
        return dict(json.loads(answer))

    def process(self, name: str, *args: str, **expected: Any) -> dict[str, Any]:
        """One process's status, once it has the expected fields."""

        def matching() -> dict[str, Any] | None:
            wanted = (expected | {"name": name}).items()
            return next((p for p in self.status(*args)["processes"] if wanted <= p.items()), None)

        return until(matching, f"{name} to have {expected}")

    def survivors(self) -> list[str]:
        """The processes that run in this folder. Unlike a long list of pids, it is proof against their reuse."""
        here = os.path.realpath(self.dir)

        def runs_here(pid: str) -> bool:
            try:
                return os.readlink(f"/proc/{pid}/cwd") == here
            except OSError:
                return False

        return list(filter(runs_here, filter(str.isdigit, os.listdir("/proc"))))

    def stop_all(self) -> None:
        for running in reversed(self._started):
            running.signal(signal.SIGTERM)
            try:
                running.wait(2)
            except subprocess.TimeoutExpired:
                running.kill()

    def close(self) -> None:
        """Ends everything, shows its output for a failed test, and fails on a sanitizer's report."""
        self.stop_all()
        for running in self._started:
            print(f"--- {running.process.args!r}\n{running.out[-3000:]}{running.err[-3000:]}")
        reports = "".join(running.err for running in self._started)
        assert "Sanitizer" not in reports and "runtime error:" not in reports
