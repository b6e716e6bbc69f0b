"""Broken names, addresses and trust stores. Each test has a network, and an /etc, of its own."""

import functools
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import pytest
from support.canned import Canned, curl_passes, ok
from support.common import proc_status, until
from support.pillion import Running, Workspace
from support.sandbox import Certificates

Test = Callable[[Workspace], None]
NO_COMMANDS = ok(b'{"processes":[]}')


def isolated(test: Test) -> Test:
    """Runs the test again, in new namespaces."""

    @functools.wraps(test)
    def run(work: Workspace) -> None:
        if os.environ.get("PILLION_ISOLATED"):
            subprocess.run(["ip", "link", "set", "lo", "up"], env=work.env, check=True)
            replace(work, "/etc/nsswitch.conf", "hosts: files dns\n")
            return test(work)
        private = ["unshare", "--map-root-user", "--net", "--mount"]
        if subprocess.run([*private, "true"], capture_output=True).returncode != 0:
            pytest.skip("needs network and mount namespaces")
        again = [sys.executable, "-m", "pytest", f"--basetemp={work.dir}", f"{__file__}::{test.__name__}"]
        subprocess.run([*private, *again], env=os.environ | {"PILLION_ISOLATED": "1"}, check=True)

    return run


def replace(work: Workspace, path: str, content: str) -> None:
    subprocess.run(["mount", "--bind", work.write(Path(path).name, content), path], check=True)


def beating(work: Workspace, url: str, *flags: str, **env: str) -> Running:
    core = {"SYNAPSYS_CORE_URL": url, "SYNAPSYS_CORE_TOKEN": "the-token", "SYNAPSYS_HEARTBEAT_INTERVAL": "1s"}
    return work.start("run", *flags, "--name", "app", "--", "sleep", "600", env=core | env)


def reaches_as_curl_does(work: Workspace, server: Canned, url: str, **env: str) -> None:
    assert curl_passes(url, env)
    server.heads.clear()
    pillion = beating(work, url, **env)
    until(lambda: server.heads)
    pillion.kill()


def nameserver(address: str, answering: threading.Event) -> None:
    """While `answering` is set, every name is 127.0.0.1."""
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind((address, 53))

    def serve() -> None:
        while True:
            query, peer = server.recvfrom(512)
            record = bytes.fromhex("c00c 0001 0001 00000000 0004 7f000001") if query[-3] == 1 else b""
            header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, bool(record), 0, 0, 0, 0])
            if answering.is_set():
                server.sendto(header + query[12:] + record, peer)

    threading.Thread(target=serve, daemon=True).start()


@isolated
def test_a_silent_address_gives_way_to_the_next(work: Workspace) -> None:
    replace(work, "/etc/hosts", "::1 core.test\n127.0.0.1 core.test\n")
    with Canned(NO_COMMANDS) as server:
        # A listener whose queue is full drops each new attempt without a word.
        silent = socket.create_server(("::1", server.port), family=socket.AF_INET6, backlog=0)
        with silent, socket.create_connection(("::1", server.port)):
            assert socket.getaddrinfo("core.test", 1)[0][0] == socket.AF_INET6
            reaches_as_curl_does(work, server, f"http://core.test:{server.port}")


@isolated
def test_a_late_answer_from_dns_is_used_and_outlasts_dns(work: Workspace) -> None:
    replace(work, "/etc/resolv.conf", "nameserver 127.0.0.2\nnameserver 127.0.0.3\noptions timeout:1\n")
    answering = threading.Event()
    answering.set()
    nameserver("127.0.0.2", threading.Event())
    nameserver("127.0.0.3", answering)
    with Canned(NO_COMMANDS) as server:
        url = f"http://core.test:{server.port}"
        beating(work, url, SYNAPSYS_REQUEST_TIMEOUT="700ms", SYNAPSYS_CONNECT_TIMEOUT="700ms")
        assert curl_passes(url)
        until(lambda: len(server.heads) >= 2)
        answering.clear()
        seen = len(server.heads)
        until(lambda: len(server.heads) >= seen + 3)


@isolated
def test_names_that_never_resolve_hold_few_threads(work: Workspace) -> None:
    replace(work, "/etc/resolv.conf", "nameserver 127.0.0.2\noptions timeout:30\n")
    nameserver("127.0.0.2", threading.Event())
    process = (
        '[process.p{0}]\ncommand = ["sleep", "600"]\nready = {{ tcp = "p{0}.test:1", timeout = "100ms" }}\n'
    )
    pillion = work.up("".join(map(process.format, range(50))))
    pillion.prints("no thread is free to look up")
    assert int(proc_status(pillion.pid)["Threads"]) < 16


@isolated
def test_a_silent_nameserver_is_not_blamed_on_the_child(work: Workspace) -> None:
    replace(work, "/etc/resolv.conf", "nameserver 127.0.0.2\noptions timeout:1 attempts:1\n")
    answering = threading.Event()
    nameserver("127.0.0.2", answering)
    with Canned(ok()) as server:
        live = f'{{ http = "http://web.test:{server.port}/", interval = "50ms", timeout = "100ms", failures = 1 }}'
        pillion = work.up(f'[process.app]\ncommand = ["sleep", "600"]\nlive = {live}')
        pillion.prints("timed out resolving web.test")
        answering.set()
        until(lambda: server.heads)
        assert "resolving" not in pillion.out and "failed (timed out resolving" not in pillion.err


@isolated
def test_a_partial_wildcard_is_refused_as_curl_refuses_it(work: Workspace) -> None:
    tls = Certificates.make(work.dir / "tls", "DNS:c*.example.test")
    replace(work, "/etc/hosts", "127.0.0.1 core.example.test\n")
    with Canned(NO_COMMANDS, tls) as server:
        url, env = f"https://core.example.test:{server.port}", {"SSL_CERT_FILE": str(tls.ca)}
        assert not curl_passes(url, env)
        beating(work, url, **env).prints("is not for core.example.test")


@isolated
def test_certificates_are_found_where_curl_finds_them(work: Workspace) -> None:
    tls = Certificates.make(work.dir / "tls", "IP:127.0.0.1,DNS:core.test")
    replace(work, "/etc/hosts", "127.0.0.1 core.test.\n")
    subprocess.run(["mount", "-t", "tmpfs", "none", "/etc/ssl/certs"], check=True)
    bundle = Path("/etc/ssl/certs/ca-certificates.crt")
    with Canned(NO_COMMANDS, tls) as server:
        bundle.write_text(tls.ca.read_text())
        reaches_as_curl_does(work, server, server.url)
        reaches_as_curl_does(work, server, f"https://core.test.:{server.port}")

        bundle.write_text(Certificates.make(work.dir / "stranger").cert.read_text())
        subprocess.run(["openssl", "rehash", work.write("b/ca.pem", tls.ca.read_text()).parent], check=True)
        reaches_as_curl_does(work, server, server.url, SSL_CERT_DIR=f"{work.dir}/a:{work.dir}/b")
        pinned = ["--ca-file", str(work.dir / "stranger/ca.pem")]
        doubter = beating(work, server.url, *pinned, SSL_CERT_DIR=f"{work.dir}/b")
        doubter.prints("not trusted")
        doubter.kill()
        assert not curl_passes(server.url)
        beating(work, server.url).prints("not trusted")


@isolated
def test_an_https_probe_of_another_address_is_verified(work: Workspace) -> None:
    subprocess.run(["ip", "address", "add", "192.0.2.1/32", "dev", "lo"], env=work.env, check=True)
    tls = Certificates.make(work.dir / "tls", "IP:192.0.2.1")
    with Canned(ok(), tls, "192.0.2.1") as server:
        toml = f'[process.app]\ncommand = ["sleep", "600"]\nready = "{server.url}"'
        doubter = work.up(toml)
        until(lambda: "not trusted" in str(work.status()))
        doubter.stop()
        assert server.heads == []
        work.up(toml, env={"SSL_CERT_FILE": str(tls.ca)})
        work.process("app", ready=True)
