"""Headless Chromium, driven through the DevTools protocol."""

import asyncio
import base64
import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from support.common import until
from support.sandbox import fetch
from websockets.client import connect

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server
    --remote-debugging-port=0""".split()


class Browser:
    """One page, for the length of a `with` block. `profile` is a directory for Chromium to fill."""

    def __init__(self, profile: Path, *flags: str) -> None:
        chromium = shutil.which("chromium")
        assert chromium, "chromium is not on PATH"
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        argv = [chromium, *FLAGS, *flags, loopback_only, f"--user-data-dir={profile}", "about:blank"]
        argv += ["--no-sandbox"] if os.geteuid() == 0 else []
        self._process = subprocess.Popen(argv, stderr=subprocess.DEVNULL, start_new_session=True)
        self._port_file = profile / "DevToolsActivePort"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _page_socket(self) -> str | None:
        lines = self._port_file.read_text().split() if self._port_file.exists() else []
        targets = fetch(f"http://127.0.0.1:{lines[0]}/json").json() if lines else []
        return next((target["webSocketDebuggerUrl"] for target in targets if target["type"] == "page"), None)

    def _command(self, method: str, **params: Any) -> Any:
        url = until(self._page_socket, "Chromium's page", timeout=90)

        async def exchange() -> Any:
            async with connect(url, max_size=None, open_timeout=60) as socket:
                await socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                return json.loads(await socket.recv()).get("result", {})

        return asyncio.run(exchange())

    def open(self, url: str) -> None:
        self._command("Page.navigate", url=url)

    def evaluate(self, script: str) -> Any:
        """The script's value, or None if it throws."""
        outcome = self._command("Runtime.evaluate", expression=script, returnByValue=True)
        return outcome.get("result", {}).get("value")

    def shows(self, selector: str, text: str) -> None:
        """Waits for the text inside the first element that the selector matches."""
        script = f"document.querySelector({json.dumps(selector)}).textContent"
        until(lambda: text in (self.evaluate(script) or ""), f"{text!r} in {selector}")

    def click(self, selector: str) -> None:
        """Waits for a control that is enabled, and clicks it."""
        script = f"document.querySelector({json.dumps(selector + ':enabled')}).click() ?? true"
        until(lambda: bool(self.evaluate(script)), f"{selector} to be enabled")

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self._command("Page.captureScreenshot")["data"]))
