"""Servers that keep a counter for each id in memory, and know nothing of Pinboard.

Run as `stateful_apps.py http|websocket NAME`. A live id holds a lock in the working directory, which the
kernel releases only when it is evicted or its process dies. An id that finds its lock taken is alive twice,
and says so in the file `overlaps`.
"""

import fcntl
import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import IO, Any
from urllib.parse import parse_qs, unquote, urlsplit

counts: dict[str, int] = {}
locks: dict[str, IO[str]] = {}
guard = threading.Lock()


def append(file: str, line: str) -> None:
    with open(file, "a") as out:
        out.write(line + "\n")


def id_in(target: str) -> str:
    return os.environ.get("PILLION_INSTANCE_ID") or unquote(urlsplit(target).path.split("/")[2])


def count(name: str) -> str:
    with guard:
        if name not in locks:
            locks[name] = open(name.encode().hex() + ".lock", "w")
            try:
                fcntl.flock(locks[name], fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                append("overlaps", name)
        counts[name] = counts.get(name, 0) + 1
        return json.dumps({"worker": sys.argv[2], "id": name, "count": counts[name], "pid": os.getpid()})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        """`?until=FILE` answers once that file exists; `?sleep=SECONDS` after that long."""
        query = parse_qs(urlsplit(self.path).query)
        append(f"{sys.argv[2]}.reached", self.path)
        time.sleep(float(query.get("sleep", ["0"])[0]))
        while "until" in query and not Path(query["until"][0]).exists():
            time.sleep(0.01)
        self.answer(count(id_in(self.path)))

    def do_DELETE(self) -> None:
        if not self.path.startswith("/evict/"):
            return self.answer("", status=308)
        name = id_in(self.path.removeprefix("/evict"))
        with guard:
            del counts[name]
            locks.pop(name).close()
        append("evicted", name)
        self.answer("{}")

    def answer(self, body: str, status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


def serve_websockets(port: int) -> None:
    import asyncio

    from websockets.server import serve

    async def talk(socket: Any) -> None:
        async for _ in socket:
            await socket.send(count(id_in(socket.path)))

    async def main() -> None:
        async with serve(talk, "127.0.0.1", port):
            await asyncio.Future()

    asyncio.run(main())


if __name__ == "__main__":
    if sys.argv[1] == "websocket":
        serve_websockets(int(os.environ["PORT"]))
    else:
        ThreadingHTTPServer.request_queue_size = 128
        ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
