"""GET shows how many jobs wait. POST queues its body as a job."""

import os
import signal
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def answer_with_redis(self, *command: str) -> None:
        answer = subprocess.check_output(["redis-cli", "-s", "redis.sock", *command])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer)

    def do_GET(self) -> None:
        self.answer_with_redis("llen", "jobs")

    def do_POST(self) -> None:
        job = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.answer_with_redis("rpush", "jobs", job)
        print("queued", job)

    def log_message(self, *ignored: object) -> None:
        pass


signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
try:
    HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
finally:
    print("web server stopped")
