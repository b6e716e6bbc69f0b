"""Joins the guest to servers that keep to loopback. To them, the pod at 10.88.0.N is at 127.8.0.N."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from cluster.guest import HOST

CORE, PINBOARD, OTLP = (f"http://{HOST}:{port}" for port in (7701, 7702, 4318))
# Of one length, so that a Content-Length holds.
PODS, PODS_ON_LOOPBACK = "10.88.0.", "127.8.0."

Address = tuple[str, int]


def address_of(url: str) -> Address:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or 80


def copy(source: socket.socket, sink: socket.socket, renames: bool) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 18):
            sink.sendall(data.replace(PODS.encode(), PODS_ON_LOOPBACK.encode()) if renames else data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def join(near: socket.socket, target: Address, renames: bool) -> None:
    with near, suppress(OSError), socket.create_connection(target, timeout=3) as far:
        far.settimeout(None)
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=copy, args=[near, far, renames], daemon=True).start()
        copy(far, near, False)


@contextmanager
def relay(address: Address, target: Callable[[str], Address], renames: bool = False) -> Iterator[None]:
    """`target` is given the address that was dialled."""

    def accept() -> None:
        with suppress(OSError):
            while near := listener.accept()[0]:
                arguments = near, target(near.getsockname()[0]), renames
                threading.Thread(target=join, args=arguments, daemon=True).start()

    with socket.create_server(address) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def relays(core: str, pinboard: str, otlp: str) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(relay(address_of(CORE), lambda _: address_of(core)))
        stack.enter_context(relay(address_of(OTLP), lambda _: address_of(otlp)))
        stack.enter_context(relay(address_of(PINBOARD), lambda _: address_of(pinboard), renames=True))
        stack.enter_context(relay(("", 7070), lambda host: (host.replace(PODS_ON_LOOPBACK, PODS), 7070)))
        yield
