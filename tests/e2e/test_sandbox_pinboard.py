"""The sandbox's Pinboard over real sockets."""

import asyncio
import http.client
import resource
import socket
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import pytest
from support.common import SANITIZED, free_port, peak_memory_mib
from support.hand_worker import MEBIBYTE, PROOF, Worker, register, renew
from support.sandbox import Pinboard, Sandbox
from websockets.client import connect
from websockets.server import WebSocketServerProtocol, serve


def connect_to(pinboard: Pinboard) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(pinboard.url.removeprefix("http://"), timeout=60)


@pytest.fixture
def pinboard(sandbox: Sandbox) -> Pinboard:
    sandbox.pinboard.configure(lease=600)
    return sandbox.pinboard


@pytest.fixture
def worker(pinboard: Pinboard) -> Iterator[Worker]:
    with Worker() as server:
        assert register(pinboard, server.url).status == 200
        yield server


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


def test_an_answer_that_comes_before_the_body_keeps_the_connection(
    pinboard: Pinboard, worker: Worker
) -> None:
    connection = connect_to(pinboard)
    for _ in range(2):
        connection.request("POST", "/threads/a/early", headers={"Content-Length": "2"})
        assert connection.getresponse().read() == b"early"
        connection.send(b"ab")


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
