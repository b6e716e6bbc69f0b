"""Workers that serve /threads through the sandbox's Pinboard."""

import sys
from typing import Any
from urllib.parse import quote

from support import stateful_apps
from support.common import free_port, until
from support.pillion import Running, Workspace
from support.sandbox import Sandbox


class Fleet:
    def __init__(self, work: Workspace, sandbox: Sandbox) -> None:
        self.work, self.sandbox, self.pinboard = work, sandbox, sandbox.pinboard

    def launch(self, name: str, *flags: str, app: str = "http", env: dict[str, str] | None = None) -> Running:
        """The name is the worker's client id, and that of its process and its control socket."""
        own = [f"--name={name}", f"--pinboard-client-id={name}", f"--socket={name}.sock"]
        own += ["--namespace=/threads", f"--listen=127.0.0.1:{free_port()}"]
        command = [sys.executable, stateful_apps.__file__, app, name]
        return self.work.start("run", *own, *flags, "--", *command, env=self.pinboard.env() | (env or {}))

    def join(self, name: str, *flags: str, **options: Any) -> Running:
        """Launches a worker, and waits until it serves."""
        running = self.launch(name, *flags, **options)
        self.health(name, phase="serving")
        return running

    def health(self, name: str, **expected: Any) -> dict[str, Any]:
        """The Pinboard part of a worker's status, once it has the expected fields."""

        def matching() -> dict[str, Any] | None:
            health = dict(self.work.status(f"--socket={name}.sock")["pinboard"])
            return health if expected.items() <= health.items() else None

        return until(matching, f"{name} to report {expected}")

    def hit(self, name: str, query: str = "") -> dict[str, Any]:
        """One request for an id, which must succeed."""
        reply = self.pinboard.fetch(f"/threads/{quote(name, safe='')}/{query}")
        assert reply.status == 200, reply.text
        return dict(reply.json())

    def hit_when_served(self, name: str) -> dict[str, Any]:
        def served() -> Any:
            reply = self.pinboard.fetch(f"/threads/{name}/")
            return reply.json() if reply.status == 200 else None

        return dict(until(served, f"{name} to be served"))
