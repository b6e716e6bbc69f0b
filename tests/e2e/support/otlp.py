"""An OTLP receiver that decodes what it is sent, and answers as a test chooses."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from support.common import until


def fields(data: bytes) -> Iterator[tuple[int, Any]]:
    """Those of a protobuf message: each number, with an integer or bytes."""
    at = 0

    def varint() -> int:
        nonlocal at
        value = shift = 0
        while True:
            byte = data[at]
            at, value, shift = at + 1, value | (byte & 127) << shift, shift + 7
            if byte < 128:
                return value

    while at < len(data):
        number, kind = divmod(varint(), 8)
        if kind == 0:
            yield number, varint()
            continue
        size = {1: lambda: 8, 2: varint}[kind]()
        part, at = data[at : at + size], at + size
        yield number, part if kind == 2 else int.from_bytes(part, "little")


def any_value(data: bytes) -> Any:
    [(number, value)] = fields(data)
    return value.decode() if number == 1 else value


def attributes(message: list[tuple[int, Any]], number: int) -> dict[str, Any]:
    pairs = (dict(fields(value)) for key, value in message if key == number)
    return {pair[1].decode(): any_value(pair[2]) for pair in pairs}


@dataclass(frozen=True, slots=True)
class Record:
    resource: dict[str, Any]
    nanoseconds: int
    severity: tuple[int, str]
    body: str
    line: int
    stream: str
    is_partial: bool


def decode(request: bytes) -> Iterator[Record]:
    for _, resource_logs in fields(request):
        parts = dict(fields(resource_logs))
        resource = attributes(list(fields(parts[1])), 1)
        for record in (list(fields(value)) for key, value in fields(parts[2]) if key == 2):
            own, more = dict(record), attributes(record, 6)
            yield Record(
                resource,
                own[1],
                (own[2], own[3].decode()),
                any_value(own[5]),
                more["pillion.line"],
                more["log.iostream"],
                "pillion.partial" in more,
            )


class Receiver(ThreadingHTTPServer):
    """It keeps the requests to which `answer` gives 200. With 0 it hangs up."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"PILLION_OTLP_URL": self.url}
        self.answer: Callable[[bytes], int] = lambda body: 200
        self.heads: list[dict[str, str]] = []
        self.bodies: list[bytes] = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def records(self, service: str | None = None) -> list[Record]:
        every = (record for body in list(self.bodies) for record in decode(body))
        return [record for record in every if service in (None, record.resource["service.name"])]

    def output(self, service: str | None = None) -> list[str]:
        """The children's own lines, each number once."""
        by_number = {
            (record.resource["service.instance.id"], record.line): record.body
            for record in self.records(service)
        }
        return [body for body in by_number.values() if not body.startswith("[pillion] ")]

    def has(self, text: str, timeout: float = 30) -> None:
        until(
            lambda: any(text.encode() in body for body in list(self.bodies)), f"{text!r} over OTLP", timeout
        )

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def handle_error(self, *ignored: object) -> None:
        """A Pillion that is killed hangs up."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Receiver

    def do_POST(self) -> None:
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        self.server.heads.append({"path": self.path, **self.headers})
        status = self.server.answer(body) if len(body) == size else 0
        if status == 200:
            self.server.bodies.append(body)
        if status == 0:
            self.close_connection = True
            return
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *ignored: object) -> None:
        pass
