"""The sandbox's Pinboard over real sockets, in front of a worker written here."""

import asyncio
import http.client
import json
import resource
import socket
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pytest
from support.common import SANITIZED, free_port, peak_memory_mib
from support.sandbox import REGISTER, RENEW, Pinboard, Sandbox
from support.sandbox_types import Reply
from websockets.client import connect
from websockets.server import WebSocketServerProtocol, serve

PROOF = b'{"value": "proof"}'
MEBIBYTE = b"x" * 2**20


class Worker(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.stream_was_cut = threading.Event()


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
        total = len(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        while self.headers["Transfer-Encoding"]:
            size = int(self.rfile.readline(), 16)
            total += len(self.rfile.read(size + 2)) - 2
            if size == 0:
                break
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


def connect_to(pinboard: Pinboard) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(pinboard.url.removeprefix("http://"), timeout=60)


@pytest.fixture
def pinboard(sandbox: Sandbox) -> Pinboard:
    sandbox.pinboard.configure(lease=600)
    return sandbox.pinboard


@pytest.fixture
def worker(pinboard: Pinboard) -> Iterator[Worker]:
    with Worker() as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            assert register(pinboard, server.url).status == 200
            yield server
        finally:
            server.shutdown()


def test_a_request_is_placed_and_forwarded_with_the_secret(pinboard: Pinboard, worker: Worker) -> None:
    reply = pinboard.fetch("/threads/a%20b/x?y=1", headers={"pinboard-proxy-secret": "forged"})
    assert reply.json() == {"path": "/threads/a%20b/x?y=1", "secrets": ["hush"]}
    assert [(p.namespace, p.id, p.client_id) for p in pinboard.placements()] == [("/threads", "a b", "one")]
    assert [pinboard.fetch(path).status for path in ("/threads", "/other/a")] == [404, 503]


def test_a_failed_probe_fails_the_registration(pinboard: Pinboard) -> None:
    for url in (f"http://127.0.0.1:{free_port()}", pinboard.url):
        reply = register(pinboard, url)
        assert (reply.status, reply.json()) == (400, {"error": "registration probe failed"})
    assert pinboard.sessions() == []


def test_a_worker_that_has_gone_gives_502(pinboard: Pinboard, worker: Worker) -> None:
    worker.shutdown()
    worker.server_close()
    assert pinboard.fetch("/threads/a").status == 502


def test_answers_of_every_framing_keep_the_connection_in_step(pinboard: Pinboard, worker: Worker) -> None:
    connection = connect_to(pinboard)
    connection.connect()
    first_socket = connection.sock
    for method, action, expected in [
        ("GET", "one-write", (200, b"ok")),
        ("HEAD", "200", (200, b"")),
        ("GET", "204", (204, b"")),
        ("GET", "304", (304, b"")),
        ("GET", "one-write", (200, b"ok")),
    ]:
        connection.request(method, f"/threads/a/{action}")
        response = connection.getresponse()
        assert (response.status, response.read()) == expected
    assert connection.sock is first_socket
    assert pinboard.fetch("/threads/a/unframed").text == "to the end"


def test_large_bodies_stream_both_ways(sandbox: Sandbox, pinboard: Pinboard, worker: Worker) -> None:
    connection = connect_to(pinboard)
    connection.request("POST", "/threads/a", (MEBIBYTE for _ in range(100)))
    assert int(connection.getresponse().read()) == 100 * 2**20
    connection.request("GET", "/threads/a/large")
    assert len(connection.getresponse().read()) == 100 * 2**20
    assert SANITIZED or peak_memory_mib(sandbox.process.pid) < 40


def test_the_workers_100_continue_is_passed_on(pinboard: Pinboard, worker: Worker) -> None:
    connection = connect_to(pinboard)
    connection.request("POST", "/threads/a", headers={"Expect": "100-continue", "Content-Length": "5"})
    interim = b"HTTP/1.1 100 Continue\r\n\r\n"
    assert connection.sock.recv(len(interim), socket.MSG_PEEK).startswith(b"HTTP/1.1 100")
    connection.send(b"hello")
    assert connection.getresponse().read() == b"5"


def test_events_arrive_at_once_and_a_hang_up_reaches_the_worker(pinboard: Pinboard, worker: Worker) -> None:
    connection = connect_to(pinboard)
    connection.request("GET", "/threads/a/events")
    assert connection.getresponse().readline() == b"data:\n"
    connection.close()
    assert worker.stream_was_cut.wait(30)


@pytest.mark.parametrize("count", [3, pytest.param(5000, marks=pytest.mark.slow)])
def test_websockets_stay_open_side_by_side(pinboard: Pinboard, count: int) -> None:
    async def echo(peer: WebSocketServerProtocol) -> None:
        async for message in peer:
            await peer.send(message)

    async def challenge(path: str, _: object) -> Any:
        return (HTTPStatus.OK, [], PROOF) if path.startswith("/_pinned/") else None

    async def story() -> None:
        async with serve(echo, "127.0.0.1", 0, process_request=challenge, compression=None) as server:
            port = next(iter(server.sockets)).getsockname()[1]
            assert (await asyncio.to_thread(register, pinboard, f"http://127.0.0.1:{port}")).status == 200
            url = pinboard.url.replace("http", "ws")
            peers = [await connect(f"{url}/threads/{number}") for number in range(count)]
            for number, peer in enumerate(peers):
                await peer.send(str(number))
                assert await peer.recv() == str(number)
            await asyncio.gather(*(peer.close() for peer in peers))

    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    asyncio.run(story())
    assert len(pinboard.placements()) == count


def test_one_worker_can_be_cut_off_from_the_registry(pinboard: Pinboard, worker: Worker) -> None:
    other = register(pinboard, worker.url, client="two").json()["sessionId"]
    session = pinboard.session(client_id="one")
    with pinboard.cut_off("one"):
        with pytest.raises(ConnectionError):
            renew(pinboard, session.id)
        with pytest.raises(ConnectionError):
            register(pinboard, worker.url)
        assert renew(pinboard, other).status == 200
    assert renew(pinboard, session.id).status == 200
    assert [renewal.status for renewal in pinboard.renewals()] == [0, 200, 200]


def test_an_operator_can_drain_expire_and_restrict(pinboard: Pinboard, worker: Worker) -> None:
    session = pinboard.session()
    with pinboard.drain("one", deadline=500):
        assert 0 < renew(pinboard, session.id).json()["drainDeadline"] <= 500
    assert renew(pinboard, session.id).json()["draining"] is False
    pinboard.expire(session.id)
    assert renew(pinboard, session.id).status == 410
    pinboard.configure(renewal_endpoint=False)
    assert renew(pinboard, session.id).status == 404

    pinboard.set_token("rotated")
    pinboard.allow("rotated", ports=[1])
    assert "port not allowed" in register(pinboard, worker.url).json()["error"]
