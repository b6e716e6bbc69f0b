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
from websockets.client import WebSocketClientProtocol, connect
from websockets.exceptions import ConnectionClosed

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server
    --remote-debugging-port=0""".split()
KEY_CODES = {"Tab": 9, "Enter": 13, "End": 35, "Home": 36}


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
        # One connection for all commands, as a window size lasts only as long as the one that set it.
        self._runner = asyncio.Runner()
        self._socket: WebSocketClientProtocol | None = None
        self._last_id = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        if self._socket:
            with suppress(ConnectionClosed):
                self._runner.run(self._socket.close())
        self._runner.close()

    def _page_socket(self) -> str | None:
        lines = self._port_file.read_text().split() if self._port_file.exists() else []
        targets = fetch(f"http://127.0.0.1:{lines[0]}/json").json() if lines else []
        return next((target["webSocketDebuggerUrl"] for target in targets if target["type"] == "page"), None)

    async def _exchange(self, method: str, params: dict[str, Any]) -> Any:
        if not self._socket:
            url = until(self._page_socket, "Chromium's page", timeout=90)
            self._socket = await connect(url, max_size=None, open_timeout=60, ping_interval=None)
        self._last_id += 1
        await self._socket.send(json.dumps({"id": self._last_id, "method": method, "params": params}))
        while True:
            message = json.loads(await self._socket.recv())
            if message.get("id") == self._last_id:
                return message.get("result", {})

    def _command(self, method: str, **params: Any) -> Any:
        return self._runner.run(self._exchange(method, params))

    def open(self, url: str) -> None:
        self._command("Emulation.setFocusEmulationEnabled", enabled=True)
        self._command("Page.navigate", url=url)

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        self._command("Emulation.setDeviceMetricsOverride", mobile=False, **size)

    def block(self, *patterns: str) -> None:
        """From now on, requests for these URLs fail, and no others."""
        self._command("Network.enable" if patterns else "Network.disable")
        self._command("Network.setBlockedURLs", urls=patterns)

    def evaluate(self, script: str) -> Any:
        """The script's value, or None if it throws."""
        outcome = self._command("Runtime.evaluate", expression=script, returnByValue=True)
        return None if "exceptionDetails" in outcome else outcome.get("result", {}).get("value")

    def holds(self, script: str) -> None:
        """Waits for the script to give something true."""
        until(lambda: bool(self.evaluate(script)), script)

    def text(self, selector: str) -> str:
        """Of the first element that the selector matches. Empty if there is none."""
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).textContent") or ""

    def shows(self, selector: str, text: str) -> None:
        """Waits for the text inside the first element that the selector matches."""
        until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def click(self, selector: str) -> None:
        """Waits for a control that is enabled, and clicks it."""
        enabled = selector + ":enabled:not([aria-disabled=true])"
        self.holds(f"document.querySelector({json.dumps(enabled)}).click() ?? true")

    def press(self, key: str) -> None:
        """One of KEY_CODES, as from a keyboard."""
        event = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
        self._command("Input.dispatchKeyEvent", type="keyDown", text="\r" if key == "Enter" else "", **event)
        self._command("Input.dispatchKeyEvent", type="keyUp", **event)

    def write(self, text: str) -> None:
        self._command("Input.insertText", text=text)

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self._command("Page.captureScreenshot")["data"]))
