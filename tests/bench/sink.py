"""A receiver that only counts entries, so that it is the same light load for Pillion and for its peer."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.sandbox import Certificates

START = (
    b'{"processes":[{"name":"app","desiredState":"running","desiredToken":1,"runId":1788012345678901234}]}'
)


class Sink(ThreadingHTTPServer):
    def __init__(self, tls: Certificates | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.entries = 0
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.cert, tls.key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()  # Else its thread would spin on the closed socket.
        super().server_close()

    def handle_error(self, *ignored: object) -> None:
        """A client that hangs up as it exits is no news."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Sink

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.entries += body.count(b"pillion.line" if self.path == "/v1/logs" else b'"sequence":')
        self.send_response(200)
        self.send_header("Content-Length", str(len(START)))
        self.end_headers()
        self.wfile.write(START)

    def log_message(self, *ignored: object) -> None:
        pass
