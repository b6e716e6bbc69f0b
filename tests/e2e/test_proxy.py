"""The proxy between clients and servers that we did not write."""

import asyncio
import contextlib
import json
import random
import resource
import socket
import subprocess
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
from support import proxied_apps
from support.common import SANITIZED, free_port, peak_memory_mib
from support.pillion import Workspace
from support.sandbox import Sandbox, fetch
from support.sandbox_types import Reply
from websockets.client import WebSocketClientProtocol, connect

HTTP_APP = [sys.executable, proxied_apps.__file__, "http"]
WEBSOCKET_APP = [sys.executable, proxied_apps.__file__, "websocket"]
FILE_SERVER = ["sh", "-c", f'exec {sys.executable} -m http.server --bind 127.0.0.1 "$PORT"']


class Proxy:
    """A registered Pillion, called directly as Pinboard would call it."""

    def __init__(self, work: Workspace, sandbox: Sandbox, command: list[str], **options: Any) -> None:
        self.port = free_port()
        flags = ["--namespace=/apps", f"--listen=127.0.0.1:{self.port}"]
        self.pillion = work.start("run", *flags, "--", *command, env=sandbox.env(), **options)
        self.headers = {"Pinboard-Proxy-Secret": sandbox.pinboard.session().secret}
        self.url = f"http://127.0.0.1:{self.port}/apps/one"

    def fetch(self, path: str) -> Reply:
        return fetch(self.url + path, headers=self.headers)

    def curl_argv(self, path: str, *options: str) -> list[str]:
        headers = [f"-H{name}: {value}" for name, value in self.headers.items()]
        return ["curl", "-q", "--silent", "--noproxy", "*", *headers, *options, self.url + path]

    def curl(self, path: str, *options: str, **more: Any) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(self.curl_argv(path, *options), capture_output=True, **more)

    async def websocket(self, **options: Any) -> WebSocketClientProtocol:
        url = self.url.replace("http", "ws")
        return await connect(url, extra_headers=self.headers, open_timeout=60, ping_interval=None, **options)


@pytest.fixture
def web(work: Workspace, sandbox: Sandbox) -> Proxy:
    return Proxy(work, sandbox, HTTP_APP)


@pytest.fixture
def many_descriptors() -> Iterator[None]:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 14_000:
        pytest.skip("the hard limit on descriptors is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_a_file_server_with_a_tiny_backlog_serves_a_crowd(work: Workspace, sandbox: Sandbox) -> None:
    work.write("apps/one/page.txt", "hello")
    proxy = Proxy(work, sandbox, FILE_SERVER)
    assert sandbox.pinboard.fetch("/apps/one/page.txt").text == "hello"
    with ThreadPoolExecutor(50) as crowd:
        assert {reply.text for reply in crowd.map(proxy.fetch, ["/page.txt"] * 200)} == {"hello"}


def test_head_and_304_leave_curls_connection_usable(work: Workspace, sandbox: Sandbox) -> None:
    work.write("apps/one/page.txt", "hello")
    proxy = Proxy(work, sandbox, FILE_SERVER)
    modified = proxy.fetch("/page.txt").headers["Last-Modified"]
    twice = ["-w<%{http_code} %{num_connects}>", proxy.url + "/page.txt"]
    heads = proxy.curl("/page.txt", "--head", *twice).stdout
    assert heads.count(b"Content-Length: 5\r\n") == 2 and heads.endswith(b"\r\n\r\n<200 0>")
    assert proxy.curl("/page.txt", f"-HIf-Modified-Since: {modified}", *twice).stdout == b"<304 1><304 0>"


def test_204_leaves_curls_connection_usable(web: Proxy) -> None:
    twice = ["-w<%{http_code} %{num_connects}>", web.url + "/status/204"]
    assert web.curl("/status/204", *twice).stdout == b"<204 1><204 0>"


def test_the_child_sees_all_but_the_secret(web: Proxy) -> None:
    sent = [
        "-HHost: app.example",
        "-HPinboard-Attestation: a.b",
        "-HPinboard_Proxy_Secret: x",
        "-HUser-Agent:",
    ]
    seen = json.loads(web.curl("/", *sent).stdout)
    assert seen == {"host": "app.example", "pinboard-attestation": "a.b", "accept": "*/*"}


@pytest.mark.parametrize("chunked", [False, True])
def test_an_upload_follows_100_continue(work: Workspace, web: Proxy, chunked: bool) -> None:
    data = random.Random(1).randbytes(5_000_000)
    source = "-" if chunked else str(work.write("upload", data))
    expect = ["-HExpect: 100-continue", "--expect100-timeout", "100"]
    done = web.curl("/upload", "--verbose", *expect, "-T", source, input=data)
    assert b"< HTTP/1.1 100 Continue" in done.stderr
    assert json.loads(done.stdout) == {"size": len(data), "crc32": zlib.crc32(data)}


def test_an_event_arrives_before_the_next_is_sent(web: Proxy) -> None:
    with subprocess.Popen(web.curl_argv("/events", "--no-buffer", "-m60"), stdout=subprocess.PIPE) as curl:
        assert curl.stdout and curl.stdout.readline() == b"data: first\n"
        web.fetch("/release")
        assert curl.stdout.read() == b"\ndata: second\n\n"
    assert curl.returncode == 0


@pytest.mark.parametrize("version", ["--http1.1", "--http1.0"])
def test_curl_notices_a_truncated_response(web: Proxy, version: str) -> None:
    partial_file, reset = 18, 56
    assert web.curl("/crash", version).returncode == (partial_file if version == "--http1.1" else reset)


def test_websocket_messages_pings_and_the_close_pass(work: Workspace, sandbox: Sandbox) -> None:
    proxy = Proxy(work, sandbox, WEBSOCKET_APP)

    async def talk() -> None:
        connection = await proxy.websocket(max_size=None)
        messages: list[str | bytes] = ["héllo", random.Random(1).randbytes(3_000_000)]
        for message in messages:
            await connection.send(message)
            assert await connection.recv() == message
        await (await connection.ping())
        await connection.close(1001)
        assert connection.close_code == 1001

    asyncio.run(talk())


def test_silent_connections_starve_neither_the_probe_nor_requests(work: Workspace, sandbox: Sandbox) -> None:
    sandbox.pinboard.configure(lease=5)
    proxy = Proxy(
        work, sandbox, HTTP_APP, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
    )
    first = sandbox.pinboard.session()
    with contextlib.ExitStack() as stack:
        silent = [
            stack.enter_context(socket.create_connection(("127.0.0.1", proxy.port))) for _ in range(400)
        ]
        assert proxy.fetch("/status/204").status == 204
        assert silent[0].recv(100).startswith(b"HTTP/1.1 503 ")
        sandbox.pinboard.expire(first.id)
        assert sandbox.pinboard.session().id != first.id
    assert [call.status for call in sandbox.pinboard.registrations() if call.status >= 400] == []


@pytest.mark.slow
def test_a_gigabyte_passes_each_way_in_flat_memory(work: Workspace, web: Proxy) -> None:
    web.fetch("/megabytes/1")
    before = peak_memory_mib(web.pillion.pid)
    download = subprocess.Popen(web.curl_argv("/megabytes/1000"), stdout=subprocess.PIPE)
    with download:
        upload = web.curl("/upload", "-T-", stdin=download.stdout)
    checksum = 0
    for _ in range(1000):
        checksum = zlib.crc32(proxied_apps.BLOCK, checksum)
    assert json.loads(upload.stdout) == {"size": 10**9, "crc32": checksum}
    assert SANITIZED or peak_memory_mib(web.pillion.pid) < before + 3


@pytest.mark.slow
@pytest.mark.usefixtures("many_descriptors")
def test_5000_websockets_stay_open_while_renewals_and_beats_go_on(work: Workspace, sandbox: Sandbox) -> None:
    sandbox.pinboard.configure(lease=10)
    proxy = Proxy(work, sandbox, WEBSOCKET_APP)
    session = sandbox.pinboard.session()
    before = peak_memory_mib(proxy.pillion.pid)

    async def hold() -> None:
        connections: list[WebSocketClientProtocol] = []
        while len(connections) < 5000:
            connections += await asyncio.gather(*(proxy.websocket(compression=None) for _ in range(100)))
        sandbox.core.next_beats(3)
        sandbox.pinboard.renewals(len(sandbox.pinboard.renewals()) + 2)
        for number, connection in enumerate(connections):
            await connection.send(str(number))
        assert [await connection.recv() for connection in connections] == [str(n) for n in range(5000)]
        await asyncio.gather(*(connection.close() for connection in connections))

    asyncio.run(hold())
    assert [known.id for known in sandbox.pinboard.sessions() if known.alive] == [session.id]
    assert SANITIZED or peak_memory_mib(proxy.pillion.pid) < before + 10
