"""The way to Core: TLS, proxies, redirects, names and rotated tokens."""

import os
import resource
import select
import socket
import socketserver
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.canned import Canned, ok, recovers_from_no_descriptors
from support.common import PILLION, SANITIZED, peak_memory_mib, proc_status, until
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


@pytest.mark.parametrize(("scheme", "status"), [("https", 403), ("https", 407), ("http", 407)])
def test_a_refusal_by_the_proxy_is_blamed_on_it(
    work: Workspace, sandbox: Sandbox, scheme: str, status: int
) -> None:
    with Canned(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % status) as proxy:
        servers = {"SYNAPSYS_CORE_URL": f"{scheme}://localhost:1", "PINBOARD_URL": f"{scheme}://localhost:2"}
        env = sandbox.env() | servers | {f"{scheme}_proxy": proxy.url.replace("//", "//me:p%40ss@")}
        pillion = work.start("run", "--namespace", "/a", "--ready", "true", "--", "sleep", "600", env=env)
        refusal = f"the proxy 127.0.0.1:{proxy.port} refused the connection with HTTP {status}"
        until(lambda: pillion.err.count(refusal) >= 2, "both clients to blame the proxy")
        assert "token" not in pillion.err
        assert "Proxy-Authorization: Basic bWU6cEBzcw==" in proxy.heads[0]


def test_a_timeout_costs_no_thread(work: Workspace, sandbox: Sandbox) -> None:
    pillion = worker(
        work, sandbox.core.env() | {"SYNAPSYS_REQUEST_TIMEOUT": "300ms", "SYNAPSYS_CONNECT_TIMEOUT": "300ms"}
    )
    sandbox.core.process("app", state="running")
    threads = set(os.listdir(f"/proc/{pillion.pid}/task"))
    with sandbox.core.fault(path=BEAT, hang=True):
        pillion.prints("timed out")
    sandbox.core.next_beats()
    assert set(os.listdir(f"/proc/{pillion.pid}/task")) <= threads


@pytest.mark.skipif(SANITIZED, reason="UBSan needs a descriptor to check a type")
def test_a_beat_without_a_descriptor_names_that_cause(work: Workspace, sandbox: Sandbox) -> None:
    with Canned(ok(b'{"processes":[]}')) as core:
        pillion = worker(work, sandbox.core.env() | {"SYNAPSYS_CORE_URL": core.url})
        until(lambda: core.heads)
        recovers_from_no_descriptors(pillion, core)


HUGE_REPLIES: dict[str, Callable[[], bytes]] = {
    "tiny values": lambda: ok(b'{"processes":[' + b"0," * 7_500_000 + b"0]}"),
    "nesting": lambda: ok(b"[" * 15_000_000),
    "one string": lambda: ok(b'{"processes":[],"error":"' + b"x" * 15_000_000 + b'"}'),
    "no length": lambda: b'HTTP/1.1 200 OK\r\n\r\n{"processes":[' + b"{}," * 5_000_000 + b"0]}",
}


@pytest.mark.skipif(SANITIZED, reason="measures memory")
@pytest.mark.parametrize("shape", HUGE_REPLIES)
def test_a_huge_reply_costs_about_its_size(work: Workspace, sandbox: Sandbox, shape: str) -> None:
    with Canned(HUGE_REPLIES[shape]()) as core:
        env = sandbox.core.env() | {"SYNAPSYS_CORE_URL": core.url}
        pillion = work.spawn(["sh", "-c", 'ulimit -v 49152; exec "$0" run -- sleep 600', PILLION], env)
        until(lambda: sum(head.startswith("POST") for head in core.heads) >= 2, "the second beat")
        assert peak_memory_mib(pillion.pid) < 24
        assert "memory" not in pillion.err


@pytest.mark.skipif(SANITIZED, reason="limits memory")
def test_a_reply_that_there_is_no_memory_for_fails_alone(work: Workspace, sandbox: Sandbox) -> None:
    with Canned(ok(b'{"processes":[]}')) as core:
        pillion = worker(work, sandbox.core.env() | {"SYNAPSYS_CORE_URL": core.url})
        until(lambda: core.heads)
        size = int(proc_status(pillion.pid)["VmSize"].split()[0]) * 1024 + 4_000_000
        resource.prlimit(pillion.pid, resource.RLIMIT_AS, (size, size))
        core.reply = HUGE_REPLIES["one string"]()
        pillion.prints("out of memory")
        seen = len(core.heads)
        until(lambda: len(core.heads) > seen)


def test_the_static_binary_loads_no_code_from_the_host(work: Workspace, secure: Sandbox) -> None:
    if b"libc.so" in subprocess.run(["ldd", PILLION], capture_output=True).stdout:
        pytest.skip("this build is not static")
    sections = "[init]\nproviders=list\n[list]\ndefault=on\nlegacy=on\n[on]\nactivate=1\n"
    host = {"OPENSSL_CONF": str(work.write("openssl.cnf", "openssl_conf=init\n" + sections))}
    pillion = worker(work, secure.core.env() | host | {"LC_ALL": "ja_JP.EUC-JP"})
    secure.core.process("app", state="running")
    assert ".so" not in Path(f"/proc/{pillion.pid}/maps").read_text()
