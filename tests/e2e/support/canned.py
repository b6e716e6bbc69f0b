"""A server whose every byte a test chooses."""

import resource
import socket
import socketserver
import ssl
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from support.common import until
from support.pillion import Running
from support.sandbox import Certificates

Script = Callable[[socket.socket], object]


class Canned(socketserver.ThreadingTCPServer):
    """Reads one request from each connection, and answers with these bytes or by this script."""

    daemon_threads = True
    request_queue_size = 4096

    def __init__(
        self, reply: bytes | Script, tls: Certificates | None = None, host: str = "127.0.0.1"
    ) -> None:
        super().__init__((host, 0), socketserver.BaseRequestHandler)
        self.reply = reply
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}"
        self.heads: list[str] = []
        self.current = threading.local()  # For a script: the `head` that it answers.
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if tls else None
        if self._tls and tls:
            self._tls.load_cert_chain(tls.cert, tls.key)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError), self._tls.wrap_socket(request, True) if self._tls else request as peer:
            head = b""
            with peer.makefile("rb") as stream:
                while (line := stream.readline()).strip():
                    head += line
                    if line.lower().startswith(b"content-length:"):
                        length = int(line.split()[1])
                if b"content-length:" in head.lower():
                    stream.read(length)
            if head:
                self.current.head = head.decode()
                self.heads.append(self.current.head)
                self.reply(peer) if callable(self.reply) else peer.sendall(self.reply)

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


def ok(body: bytes = b"") -> bytes:
    return b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


def curl_passes(url: str, env: dict[str, str] | None = None) -> bool:
    command = ["curl", "--disable", "--silent", "--fail", "--max-time", "20", url]
    return (
        subprocess.run(command, env={"PATH": "/usr/bin"} | (env or {}), capture_output=True).returncode == 0
    )


def recovers_from_no_descriptors(pillion: Running, server: Canned) -> None:
    """Takes them all away until Pillion names that cause, and then waits for its next call to the server."""
    limits = resource.prlimit(pillion.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pillion.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    pillion.prints("Too many open files; Pillion will try again")
    resource.prlimit(pillion.pid, resource.RLIMIT_NOFILE, limits)
    seen = len(server.heads)
    until(lambda: len(server.heads) > seen)
