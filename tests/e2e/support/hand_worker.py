"""A worker that speaks both protocols by hand, so that the sandbox is tested without Pillion."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from support.sandbox import BEAT, REGISTER, RENEW, Core, Pinboard, fetch
from support.sandbox_types import Reply

PROOF = b'{"value": "proof"}'
MEBIBYTE = b"x" * 2**20


class Worker(ThreadingHTTPServer):
    """Serves from a thread of its own until it is closed."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.stream_was_cut = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class Handler(BaseHTTPRequestHandler):
    """Answers the challenge; for an id, the path's last segment says what to do."""

    protocol_version = "HTTP/1.1"
    server: Worker

    def answer(self, status: int, body: bytes, times: int = 1) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body) * times))
        self.end_headers()
        for _ in range(times if self.command != "HEAD" and status not in (204, 304) else 0):
            self.wfile.write(body)

    def do_GET(self) -> None:
        action = self.path.rpartition("/")[2]
        if self.path.startswith("/_pinned/challenge"):
            self.answer(200, PROOF)
        elif action == "events":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\ndata:\n\r\n")
            self.close_connection = self.rfile.read(1) == b""
            self.server.stream_was_cut.set()
        elif action == "large":
            self.answer(200, MEBIBYTE, times=100)
        elif action == "one-write":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        elif action == "unframed":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nto the end")
            self.close_connection = True
        else:
            seen = {"path": self.path, "secrets": self.headers.get_all("Pinboard-Proxy-Secret")}
            self.answer(int(action) if action.isdigit() else 200, json.dumps(seen).encode())

    do_HEAD = do_GET

    def do_POST(self) -> None:
        if is_early := self.path.endswith("/early"):
            self.answer(200, b"early")
        total = len(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        while self.headers["Transfer-Encoding"]:
            size = int(self.rfile.readline(), 16)
            total += len(self.rfile.read(size + 2)) - 2
            if size == 0:
                break
        if not is_early:
            self.answer(200, str(total).encode())


def call(pinboard: Pinboard, path: str, **body: Any) -> Reply:
    return pinboard.fetch(
        path, "POST", json.dumps(body).encode(), {"Authorization": f"Bearer {pinboard.token}"}
    )


def register(pinboard: Pinboard, url: str, client: str = "one") -> Reply:
    proof = {"challenge": "c", "challengeValue": "proof", "secret": "hush"}
    offer = {"namespaces": ["/threads"], "headroom": 10, "draining": False}
    return call(pinboard, REGISTER, clientId=client, advertiseUrl=url, **proof, **offer)


def renew(pinboard: Pinboard, session_id: str) -> Reply:
    return call(pinboard, RENEW, sessionId=session_id, headroom=10, draining=False)


def beat_body(
    *messages: str, run_id: int = 0, first: int = 1, worker: str = "w", state: str = "running", ack: int = 0
) -> bytes:
    entry = {"processName": "job", "runId": run_id, "timestamp": "2026-08-29T09:30:00Z"}
    entry |= {"source": "stdout", "level": "info"}
    logs = [entry | {"sequence": first + n, "message": text} for n, text in enumerate(messages)]
    process = {"name": "job", "type": "endless", "currentState": state, "ackToken": ack}
    return json.dumps(
        {"workerName": worker, "heartbeatInterval": 5, "processes": [process], "logs": logs}
    ).encode()


def beat(core: Core, *messages: str, **options: Any) -> Reply:
    return fetch(
        core.url + BEAT, "POST", beat_body(*messages, **options), {"Authorization": f"Bearer {core.token}"}
    )
