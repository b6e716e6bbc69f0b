"""A server with no graceful stop: TERM ends it at once, whatever it is doing.

It answers any path with what it knows of itself and of the request. `?sleep=SECONDS` delays the answer, and
a POST's body is added to the file `posts`. It exits at once if RELEASE is `broken`, and if it is `leaky`
each request costs it memory for good.
"""

import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

leaked: list[bytes] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        time.sleep(float(parse_qs(urlsplit(self.path).query).get("sleep", ["0"])[0]))
        if os.environ.get("RELEASE") == "leaky" and len(leaked) < 200:
            leaked.append(b"x" * 2**18)
        own = {name.lower(): os.environ.get(name) for name in ("RELEASE", "PILLION_REPLICA", "PORT")}
        body = json.dumps(
            own | {"pid": os.getpid(), "path": self.path, "headers": dict(self.headers)}
        ).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        with open("posts", "ab") as posts:
            posts.write(self.rfile.read(int(self.headers["Content-Length"])) + b"\n")
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def parse_request(self) -> bool:
        parsed = super().parse_request()
        if parsed and "sleep" in self.path:
            print("began", self.path, flush=True)
        return parsed


if __name__ == "__main__":
    if os.environ.get("RELEASE") == "broken":
        sys.exit("cannot import the application")
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
