"""The way to Core: TLS, proxies, redirects, names and rotated tokens."""

import select
import socket
import socketserver
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.common import PILLION, until
from support.pillion import Running, Workspace
from support.sandbox import BEAT, Certificates, Sandbox


def worker(work: Workspace, env: dict[str, str]) -> Running:
    return work.start("run", "--name", "app", "--", "sleep", "600", env=env)


def without(env: dict[str, str], name: str) -> dict[str, str]:
    return {key: value for key, value in env.items() if key != name}


class Relay(socketserver.BaseRequestHandler):
    """A forward proxy that sends everything to one server, whatever name is asked for."""

    server: "Proxy"

    def handle(self) -> None:
        head = self.request.recv(65536)
        self.server.heads.append(head.decode())
        with socket.create_connection(self.server.upstream) as upstream:
            if head.startswith(b"CONNECT"):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                upstream.sendall(head)
            while True:
                ready = select.select([self.request, upstream], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                (upstream if ready is self.request else self.request).sendall(data)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream: str) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream = ("127.0.0.1", urlsplit(upstream).port or 0)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.heads: list[str] = []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()


@pytest.fixture
def secure(tmp_path: Path) -> Iterator[Sandbox]:
    with Sandbox(tls=Certificates.make(tmp_path / "tls", "IP:127.0.0.1,DNS:core.test")) as sandbox:
        yield sandbox


@pytest.fixture
def proxy(secure: Sandbox) -> Iterator[Proxy]:
    with Proxy(secure.core.url) as running:
        yield running
        running.shutdown()


def test_a_private_ca_is_refused_with_the_reason_unless_trusted(work: Workspace, secure: Sandbox) -> None:
    doubter = worker(work, without(secure.core.env(), "SSL_CERT_FILE"))
    doubter.prints("certificate")
    doubter.stop()
    assert secure.core.calls() == []

    worker(work, secure.core.env(operator=True))
    secure.core.process("app", state="running", desired_token=1, acked=True)


def test_a_certificate_for_another_name_is_refused(work: Workspace, secure: Sandbox) -> None:
    url = secure.core.url.replace("127.0.0.1", "localhost")
    worker(work, secure.core.env() | {"SYNAPSYS_CORE_URL": url}).prints("certificate")
    assert secure.core.calls() == []


def test_https_proxy_is_obeyed_and_sees_no_token(work: Workspace, secure: Sandbox, proxy: Proxy) -> None:
    url = secure.core.url.replace("127.0.0.1", "core.test")
    worker(work, secure.core.env() | {"SYNAPSYS_CORE_URL": url, "HTTPS_PROXY": proxy.url})
    secure.core.process("app", state="running")
    assert {head.split()[1] for head in proxy.heads} == {urlsplit(url).netloc}
    assert secure.core.token not in "".join(proxy.heads)


def test_no_proxy_is_obeyed(work: Workspace, secure: Sandbox, proxy: Proxy) -> None:
    worker(work, secure.core.env() | {"HTTPS_PROXY": proxy.url, "NO_PROXY": "other.test, 127.0.0.1"})
    secure.core.process("app", state="running")
    assert proxy.heads == []


def test_a_redirect_is_not_followed(work: Workspace, sandbox: Sandbox) -> None:
    sandbox.core.fault(path=BEAT, status=307, headers={"Location": sandbox.core.url + "/elsewhere"})
    worker(work, sandbox.core.env()).prints("redirect")
    assert sandbox.core.calls("/elsewhere") == []


def test_a_name_that_moves_is_resolved_again(work: Workspace, sandbox: Sandbox) -> None:
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace, for an /etc/hosts of its own")
    hosts = work.write("hosts", "127.0.0.2 core.test\n")
    env = sandbox.core.env() | {"SYNAPSYS_CORE_URL": sandbox.core.url.replace("127.0.0.1", "core.test")}
    script = 'mount --bind hosts /etc/hosts && exec "$0" run --name app -- sleep 600'
    work.spawn([*private, "sh", "-c", script, PILLION], env).prints("refused")
    with hosts.open("r+") as file:
        file.write("127.0.0.1")
    sandbox.core.process("app", state="running")


def test_a_token_swapped_through_a_symlink_is_used_and_hidden(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    link = work.dir / "token"
    link.symlink_to(work.write("first", core.token + "\n"))
    env = without(core.env(operator=True), "SYNAPSYS_CORE_TOKEN") | {"SYNAPSYS_CORE_TOKEN_FILE": str(link)}
    script = 'until [ -e go ]; do sleep .05; done; echo "it is $(cat token)"; sleep 600'
    pillion = work.start("run", "--name", "app", "--", "sh", "-c", script, env=env)
    core.process("app", state="running")

    link.unlink()
    core.next_beats(2)
    assert pillion.err == ""

    link.symlink_to(work.write("second", "the-second-token\n"))
    core.set_token("the-second-token")
    until(lambda: core.beats()[-1].headers["authorization"] == "Bearer the-second-token")
    work.write("go", "")
    assert "the-second-token" not in core.has_line("it is").message
