"""Servers to put behind the proxy: `proxied_apps.py http|websocket`, listening on $PORT."""

import asyncio
import json
import os
import sys
import threading
import zlib
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

BLOCK = bytes(range(250)) * 4000


class Handler(BaseHTTPRequestHandler):
    """Paths are /apps/ID/ACTION/NUMBER."""

    protocol_version = "HTTP/1.1"
    released = threading.Event()

    def log_message(self, *args: Any) -> None:
        pass

    def head(self, status: int, **fields: object) -> None:
        self.send_response(status)
        for name, value in fields.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def answer(self, value: object) -> None:
        body = json.dumps(value).encode()
        self.head(200, Content_Length=len(body))
        self.wfile.write(body)

    def chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def body(self) -> Iterator[bytes]:
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        for left in range(int(self.headers["Content-Length"] or 0), 0, -len(BLOCK)):
            yield self.rfile.read(min(left, len(BLOCK)))

    def do_PUT(self) -> None:
        size = checksum = 0
        for piece in self.body():
            size, checksum = size + len(piece), zlib.crc32(piece, checksum)
        self.answer({"size": size, "crc32": checksum})

    def do_GET(self) -> None:
        match self.path.split("/")[3:]:
            case ["status", status]:
                self.head(int(status))
            case ["megabytes", count]:
                self.head(200, Content_Length=int(count) * len(BLOCK))
                for _ in range(int(count)):
                    self.wfile.write(BLOCK)
            case ["events"]:
                self.head(200, Content_Type="text/event-stream", Transfer_Encoding="chunked")
                self.chunk(b"data: first\n\n")
                self.released.wait()
                self.chunk(b"data: second\n\n")
                self.chunk(b"")
            case ["release"]:
                self.released.set()
                self.head(204)
            case ["crash"]:
                self.head(200, Transfer_Encoding="chunked")
                self.chunk(b"half")
                self.close_connection = True
            case _:
                self.answer({name.lower(): value for name, value in self.headers.items()})


async def serve_websockets(port: int) -> None:
    from websockets.server import WebSocketServerProtocol, serve

    async def echo(connection: WebSocketServerProtocol) -> None:
        async for message in connection:
            await connection.send(message)

    async with serve(echo, "127.0.0.1", port, max_size=None, ping_interval=None):
        await asyncio.Future()


if __name__ == "__main__":
    if sys.argv[1] == "http":
        ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
    else:
        asyncio.run(serve_websockets(int(os.environ["PORT"])))
