"""Probes and hooks over HTTP and TCP."""

import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import pytest
from support.canned import Canned, curl_passes, ok, recovers_from_no_descriptors
from support.common import SANITIZED, free_port, proc_status, until
from support.pillion import Running, Workspace
from support.sandbox import Certificates


def probed(work: Workspace, url: str, more: str = "") -> Running:
    probe = f'ready = {{ http = "{url}", interval = "20ms", timeout = "20s" }}'
    return work.up(f'[process.app]\ncommand = ["sleep", "600"]\n{probe}\n{more}')


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + ok(),
        b"HTTP/1.1 200 OK\r\nCookie: " + b"x" * 90_000 + b"\r\n\r\n",
        b"HTTP/1.1 200 OK\r\n" + b"A: b\r\n" * 500 + b"\r\n",
        b"HTTP/1.1 200 OK\nA: b\n\nfine",
        b"HTTP/1.0 200\r\nA : b\r\n folded\r\n\r\n",
        b"HTTP/1.1 200 OK\r\n",
    ],
    ids=["interim", "long field", "many fields", "line feeds", "odd spaces", "status line only"],
)
def test_a_probe_passes_what_curl_passes(work: Workspace, reply: bytes) -> None:
    with Canned(reply) as server:
        probed(work, server.url + "/a%2Fb?a=b%20c&a&&z=%7e+")
        work.process("app", ready=True)
        assert server.heads[0].startswith("GET /a%2Fb?a=b%20c&a&&z=%7e+ HTTP/1.1\r\n")
        assert curl_passes(server.url)


def test_the_final_status_decides(work: Workspace) -> None:
    with Canned(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 500 No\r\n\r\n") as server:
        probed(work, server.url)
        until(lambda: "HTTP status 500" in str(work.status()))
        assert not work.process("app")["ready"]


def test_a_streaming_body_is_neither_awaited_nor_cut_off(work: Workspace) -> None:
    next_check_came, written = threading.Event(), threading.Event()

    def stream(peer: socket.socket) -> None:
        peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        if len(server.heads) > 1:
            next_check_came.set()
        elif next_check_came.wait(30):
            peer.sendall(b"x" * 3_000_000)
            written.set()

    with Canned(stream) as server:
        probed(work, server.url)
        work.process("app", ready=True)
        until(written.is_set)


def test_an_ordinary_server_logs_no_error_for_a_probe(work: Workspace) -> None:
    port = free_port()
    work.write("large", b"x" * 1_000_000)
    server = work.spawn([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)])
    probed(work, f"http://localhost:{port}/large")
    until(lambda: server.err.count("GET /large") >= 10)
    assert "Error" not in server.err


def test_an_https_probe_of_loopback_verifies_no_certificate(work: Workspace, tmp_path: Path) -> None:
    with Canned(ok(), Certificates.make(tmp_path / "tls", "DNS:other.test")) as server:
        pillion = probed(work, f"https://localhost:{server.port}")
        work.process("app", ready=True)
        assert pillion.stop() == 0


@pytest.mark.skipif(SANITIZED, reason="counts threads")
def test_probes_of_loopback_take_no_thread(work: Workspace) -> None:
    def threads_with(probes: list[str]) -> int:
        process = '[process.p{}]\ncommand = ["sleep", "600"]\n{}\n'
        pillion = work.up("".join(process.format(*numbered) for numbered in enumerate(probes)))
        until(lambda: all(process["ready"] for process in work.status()["processes"]))
        threads = int(proc_status(pillion.pid)["Threads"])
        pillion.stop()
        return threads

    with Canned(ok()) as server:
        urls = [server.url, f"http://localhost:{server.port}", f"tcp://localhost:{server.port}"]
        assert threads_with([f'ready = "{url}"' for url in urls * 40]) <= threads_with([""] * 120)


def test_a_probe_does_not_fail_because_pillion_was_late(work: Workspace) -> None:
    known = threading.Event()

    def answer_a_stopped_pillion(peer: socket.socket) -> None:
        if len(server.heads) != 1 or not known.wait(30):
            return peer.sendall(ok())
        pillion.signal(signal.SIGSTOP)
        peer.sendall(b"HTTP/1.1 103 Early Hints\r\nA: " + b"b" * 40_000 + b"\r\n\r\n" + ok())
        time.sleep(1.2)  # The probe's timeout passes.
        pillion.signal(signal.SIGCONT)

    with Canned(answer_a_stopped_pillion) as server:
        live = f'live = {{ http = "{server.url}", interval = "20ms", timeout = "1s", failures = 1 }}'
        pillion = work.up(f'[process.app]\ncommand = ["sleep", "600"]\nrestart = "never"\n{live}')
        known.set()
        until(lambda: len(server.heads) >= 3)
        work.process("app", state="running")


@pytest.mark.skipif(SANITIZED, reason="UBSan needs a descriptor to check a type")
def test_a_probe_without_a_descriptor_names_that_cause(work: Workspace) -> None:
    with Canned(ok()) as server:
        pillion = probed(work, server.url)
        work.process("app", ready=True)
        recovers_from_no_descriptors(pillion, server)


def test_a_hook_is_waited_for_to_the_end_of_its_reply(work: Workspace) -> None:
    finished = threading.Event()

    def stop_slowly(peer: socket.socket) -> None:
        peer.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n0\r\n\r\n\r\n")
        os.kill(work.pid_in("pid"), signal.SIGTERM)
        time.sleep(0.3)  # Room for a stop that does not wait to end first.
        finished.set()
        peer.sendall(b"0\r\n\r\n")
        peer.recv(1)

    with Canned(stop_slowly) as server:
        work.up(f'[process.app]\ncommand = "echo $$ >pid; exec sleep 600"\nstop_url = "{server.url}/stop"')
        work.process("app", state="running")
        work.run("stop", "app")
        assert finished.is_set() and [head.split()[0] for head in server.heads] == ["POST"]
