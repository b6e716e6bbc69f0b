"""Ids stay reachable when their Pillion is replaced, or leaves for good."""

import http.client
import json
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from support import abrupt_server
from support.common import free_port, until
from support.load import Load
from support.pillion import Workspace
from support.sandbox import Sandbox

LEASE = 6
ROOMS = [f"room{number}" for number in range(6)]
ABRUPT = [sys.executable, "-S", abrupt_server.__file__]
# Writes its third argument, if any, into the room, and prints the room's text at each change.
YJS_CLIENT = """
const Y = require('yjs'), {WebsocketProvider} = require('y-websocket');
const [url, room, words] = process.argv.slice(2), doc = new Y.Doc();
new WebsocketProvider(url, room, doc, {WebSocketPolyfill: require('ws'), disableBc: true, maxBackoffTime: 200});
doc.on('update', () => console.log(doc.getText().toString()));
if (words) doc.getText().insert(0, words);
"""
NODE = {"NODE_PATH": "/usr/share/nodejs", "HOST": "127.0.0.1"}


class Worker:
    """A Pillion that keeps its address and its state directory from one start to the next."""

    def __init__(self, work: Workspace, sandbox: Sandbox, name: str, *args: str) -> None:
        self._work, self._sandbox, self.name = work, sandbox, name
        self._args = [f"--name={name}", f"--pinboard-client-id={name}", f"--state-dir={name}"]
        self._args += ["--namespace=/threads", f"--listen=127.0.0.1:{free_port()}", *args]
        self.start()

    def start(self) -> None:
        self.pillion = self._work.start("run", *self._args, env=self._sandbox.pinboard.env() | NODE)

    def serves(self) -> None:
        until(lambda: bool(self._work.status(f"--state-dir={self.name}")["ready"]), f"{self.name} to serve")

    def child_ready_at(self) -> float:
        """Waits for that."""
        self.pillion.prints("running at")
        return time.monotonic()

    def ids(self) -> list[str]:
        return [placed.id for placed in self._sandbox.pinboard.placements() if placed.client_id == self.name]


def join_room(url: str, room: str) -> int:
    """The status of a WebSocket's handshake."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    try:
        connection.request(
            "GET", f"/threads/{room}", headers=upgrade | {"Sec-WebSocket-Key": "A" * 22 + "=="}
        )
        return connection.getresponse().status
    finally:
        connection.close()


@contextmanager
def watching(url: str, rooms: list[str]) -> Iterator[list[tuple[float, int]]]:
    """Joins the rooms again and again. Gives the time and the status of each failure."""
    failures: list[tuple[float, int]] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            for status in (join_room(url, room) for room in rooms):
                failures.extend([] if status == 101 else [(time.monotonic(), status)])

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield failures
        until(lambda: all(join_room(url, room) == 101 for room in rooms), "the rooms to be back")
    finally:
        done.set()
        thread.join()
    assert 403 not in {status for _, status in failures}


@pytest.fixture
def room_workers(work: Workspace, sandbox: Sandbox) -> tuple[Worker, Worker]:
    sandbox.pinboard.configure(lease=LEASE)
    server = ["--shutdown-timeout=30s", "--", "node", "/usr/share/nodejs/y-websocket/bin/server.js"]
    a, b = (Worker(work, sandbox, name, *server) for name in "ab")
    a.serves()
    b.serves()
    assert {join_room(sandbox.pinboard.url, room) for room in ROOMS} == {101}
    assert a.ids() and b.ids()
    return a, b


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL], ids=["TERM", "KILL"])
def test_rooms_are_back_within_a_second_of_the_child_after_a_redeploy(
    work: Workspace, sandbox: Sandbox, room_workers: tuple[Worker, Worker], end: int
) -> None:
    a, _ = room_workers
    held, url = a.ids(), sandbox.pinboard.url
    client = [
        "node",
        str(work.write("client.js", YJS_CLIENT)),
        url.replace("http", "ws") + "/threads",
        held[0],
    ]
    work.spawn([*client, "kept by the writer"], NODE).prints("kept")
    with watching(url, ROOMS) as failures:
        until(
            lambda: all(
                room in work.read("a/state.json") + work.read("a/state.json.changes") for room in held
            )
        )
        a.pillion.signal(end)
        a.pillion.wait()
        a.start()
        ready_at = a.child_ready_at()
    assert failures and failures[-1][0] < ready_at + 1
    assert a.ids() == held
    work.spawn(client, NODE).prints("kept by the writer")


def test_rooms_are_dark_for_a_third_of_the_lease_when_their_worker_leaves(
    sandbox: Sandbox, room_workers: tuple[Worker, Worker]
) -> None:
    a, b = room_workers
    with watching(sandbox.pinboard.url, ROOMS) as failures:
        assert a.pillion.stop() == 128 + signal.SIGTERM
    assert failures[-1][0] - failures[0][0] < LEASE / 3 + 1
    assert sorted(b.ids()) == ROOMS


@pytest.mark.parametrize("layout", ["run", "systemd", "shim"])
def test_a_stateless_worker_leaves_with_no_failed_request(
    work: Workspace, sandbox: Sandbox, layout: str
) -> None:
    sandbox.pinboard.configure(lease=3)
    command = ["--instances=stateless", "--", *ABRUPT]
    systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    systemd.bind(str(work.dir / "notify"))
    systemd.settimeout(30)
    own = ["--pinboard-client-id=a", f"--listen=127.0.0.1:{free_port()}"]
    wrapped, env = ["--namespace=/threads", "--shutdown-timeout=10s", *command], sandbox.pinboard.env()
    if layout == "shim":
        work.start("sidecar", "--link=link", *own, env=env)
        leaver = work.start("shim", "--link=link", *wrapped)
    elif layout == "systemd":
        leaver = work.start(
            "run", *own, wrapped[0], *command, env=env | {"NOTIFY_SOCKET": systemd.getsockname()}
        )
    else:
        leaver = work.start("run", *own, *wrapped, env=env)
    sandbox.pinboard.session(client_id="a")
    with systemd, Load(sandbox.pinboard.url):
        other = Worker(work, sandbox, "b", *command)
        other.serves()
        leaver.stop()
        assert layout != "systemd" or systemd.recv(100).startswith(b"EXTEND_TIMEOUT_USEC=")
    assert {placed.client_id for placed in sandbox.pinboard.placements()} == {"b"}


def test_a_second_signal_cuts_the_leaving_short(work: Workspace, sandbox: Sandbox) -> None:
    sandbox.pinboard.configure(lease=600)
    toml = f'[process.web]\ncommand = {json.dumps(ABRUPT)}\nnamespaces = "/threads"'
    flags = ["--shutdown-timeout=1h", f"--listen=127.0.0.1:{free_port()}"]
    pillion = work.up(toml, *flags, env=sandbox.pinboard.env())
    until(lambda: sandbox.pinboard.fetch("/threads/a").status == 200, "an id")
    pillion.signal(signal.SIGTERM)
    pillion.prints("serving on while Pinboard's lease runs down")
    assert sandbox.pinboard.fetch("/threads/a").status == 200
    assert pillion.stop() == 0


def test_without_a_state_directory_an_earlier_sessions_ids_get_503(work: Workspace, sandbox: Sandbox) -> None:
    worker = Worker(work, sandbox, "a", "--state-dir=none", "--", *ABRUPT)
    until(lambda: sandbox.pinboard.fetch("/threads/old").status == 200, "an id")
    worker.pillion.stop()
    worker.start()
    sandbox.pinboard.registrations(at_least=2)
    reply = sandbox.pinboard.fetch("/threads/old")
    assert reply.status == 503 and reply.headers["Retry-After"]


def test_each_process_with_namespaces_has_a_session_of_its_own(work: Workspace, sandbox: Sandbox) -> None:
    address = f"127.0.0.1:{free_port()}"
    toml = (
        f'[pinboard]\nclient_id = "w"\nlisten = "{address}"\nadvertise_url = "http://{address}/workers/7"\n'
    )
    for name in ("chat", "files"):
        toml += f'[process.{name}]\ncommand = {json.dumps(ABRUPT)}\nnamespaces = "/{name}"\nenv.RELEASE = "{name}"\n'
    work.up(toml, env=sandbox.pinboard.env())
    until(lambda: bool(work.status()["ready"]), "both to serve")
    assert sorted(session.client_id for session in sandbox.pinboard.sessions()) == ["w", "w-files"]
    for name in ("chat", "files"):
        answer = sandbox.pinboard.fetch(f"/{name}/a/b").json()
        assert (answer["release"], answer["path"]) == (name, f"/{name}/a/b")
    assert work.status()["pinboard"]["ids"] == 2
    assert work.run("stop", "chat").returncode == 0
    assert sandbox.pinboard.fetch("/files/new").status == 200
    assert work.process("files")["pinboard"] == {"client_id": "w-files", "phase": "serving", "ids": 2}


def test_a_redirect_stays_in_the_namespace(work: Workspace, sandbox: Sandbox) -> None:
    work.write("notes/index.html", "the notes")
    server = ["sh", "-c", f'exec {sys.executable} -m http.server --bind 127.0.0.1 "$PORT"']
    Worker(work, sandbox, "a", "--instances=stateless", "--strip-prefix", "--", *server).serves()
    location = sandbox.pinboard.fetch("/threads/abc/notes").headers["Location"]
    assert location == "/threads/abc/notes/" and sandbox.pinboard.fetch(location).text == "the notes"
