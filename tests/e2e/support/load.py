"""Steady requests of every kind, of which none may fail."""

import http.client
import itertools
import subprocess
import threading
from collections.abc import Callable
from types import TracebackType
from typing import Self
from urllib.parse import urlsplit

from support.common import until


class Load:
    """For the length of a `with` block, at whose end it asserts that every request got 200.

    Paths are /threads/ID/..., with ids that last and ids that are new. No client tries anything again.
    """

    def __init__(self, url: str, pause: float = 0.01) -> None:
        self._url, self._server, self._pause = url, urlsplit(url).netloc, pause
        self._numbers = itertools.count()
        self._done = threading.Event()
        self.failures: list[str] = []
        self.posted: list[str] = []
        self.answers = 0
        kinds = itertools.product(("GET", "POST"), (True, False))
        clients = [self._client(method, keep) for method, keep in kinds]
        clients += [self._client("POST", True, "?sleep=0.2"), self._curl]
        self._threads = [threading.Thread(target=self._repeat, args=[client]) for client in clients]

    def _client(self, method: str, keep: bool, query: str = "") -> Callable[[int], None]:
        connection = http.client.HTTPConnection(self._server, timeout=60)

        def send(number: int) -> None:
            name = f"{method}{len(query)}" if keep else f"new{number % 50}"
            body = f"post {number}" if method == "POST" else None
            try:
                connection.request(method, f"/threads/{name}/{number}{query}", body)
                response = connection.getresponse()
                text = response.read()
            except Exception:
                connection.close()
                raise
            assert response.status == 200, f"{response.status} {text!r}"
            assert not response.will_close, "the connection was not kept"
            self.posted += [body] if body else []
            if not keep:
                connection.close()

        return send

    def _curl(self, number: int) -> None:
        argv = ["curl", "--silent", "--show-error", "--fail", f"{self._url}/threads/curl/{number}"]
        done = subprocess.run(argv, capture_output=True, text=True, env={"PATH": "/usr/bin"})
        assert done.returncode == 0, done.stderr
        self._done.wait(0.1)

    def _repeat(self, send: Callable[[int], None]) -> None:
        while not self._done.wait(self._pause):
            try:
                send(next(self._numbers))
                self.answers += 1
            except Exception as error:
                self.failures.append(repr(error))

    def goes_on(self) -> None:
        """Waits for some more answers."""
        enough = self.answers + 10
        until(lambda: self.answers >= enough or self.failures, "more answers")

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        self.goes_on()
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self.goes_on()
        self._done.set()
        for thread in self._threads:
            thread.join()
        assert not self.failures, f"{len(self.failures)} requests failed: {self.failures[:5]}"
