"""Requests, probes and hooks reach only a listener of the child's own tree."""

import fcntl
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from support.common import free_port, until
from support.pillion import Workspace
from support.sandbox import Sandbox, fetch

SERVER = "python3 -m http.server --bind 127.0.0.1 $PORT"


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_port_that_a_stranger_holds_is_said_so_and_gets_no_probe_or_hook(
    work: Workspace, host: str
) -> None:
    port = free_port()
    try:
        stranger = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError:
        pytest.skip(f"this machine has no {host}")
    with stranger:
        pillion = work.up(
            f"""
            [process.web]
            command = "sleep 600"
            port = {port}
            ready = {{ http = "http://localhost:$PORT/" }}
            stop_url = "http://localhost:{port}/quit"
            """
        )
        pillion.prints(f"another program listens on its port, {port}")
        until(lambda: "another program" in work.process("web", ready=False)["detail"], "the reason")
        assert pillion.stop() == 0
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()


@pytest.mark.parametrize("host", ["127.0.0.2", "127.0.0.1"], ids=["shared", "beside"])
def test_a_stranger_that_keeps_no_probe_from_the_child_costs_it_nothing(work: Workspace, host: str) -> None:
    port = free_port()
    serve = "import http.server as h; h.HTTPServer.allow_reuse_port = True"
    serve += f"; h.HTTPServer(('127.0.0.2', {port}), h.SimpleHTTPRequestHandler).serve_forever()"
    with ExitStack() as strangers:
        for _ in range(20):
            strangers.enter_context(socket.create_server((host, port), reuse_port=True))
        work.up(
            f"""
            [process.web]
            command = ["python3", "-c", "{serve}"]
            port = {port}
            ready = {{ tcp = "127.0.0.2:$PORT" }}
            """
        )
        work.process("web", ready=True)


def test_a_stranger_that_takes_a_childs_port_gets_no_request(work: Workspace, sandbox: Sandbox) -> None:
    script = f"echo $PORT >port; until [ -e go ]; do sleep 0.02; done; exec {SERVER}"
    flags = ["--namespace=/web", "--strip-prefix", f"--listen=127.0.0.1:{free_port()}", "--socket=control"]
    work.start("run", "--name=web", *flags, "--", "sh", "-c", script, env=sandbox.pinboard.env())
    with socket.create_server(("127.0.0.1", work.pid_in("port"))):
        until(lambda: "another program" in work.process("web", "--socket=control")["detail"], "the reason")
        assert sandbox.pinboard.sessions() == []
    work.write("go", "")
    until(lambda: sandbox.pinboard.fetch("/web/a/port").status == 200, "the child's answer")


@pytest.mark.parametrize("command", [f"{SERVER} | cat", f"(setsid {SERVER} &); sleep 600"])
def test_a_listener_anywhere_in_the_tree_is_the_childs(work: Workspace, command: str) -> None:
    work.up(f'[process.web]\ncommand = "{command}"\nport = {free_port()}\nready = "tcp://:$PORT"')
    work.process("web", ready=True)


@pytest.mark.slow
def test_two_pillions_with_200_slow_children_each_answer_no_request_from_the_wrong_one(
    work: Workspace, sandbox: Sandbox
) -> None:
    # All of a Pillion's children have their ports before any listens.
    wait = "touch $PILLION_INSTANCE_ID.started; flock -s gate true"
    serve = "mkdir $PILLION_INSTANCE_ID; echo $PILLION_INSTANCE_ID >$PILLION_INSTANCE_ID/id"
    serve += "; exec busybox httpd -f -p 127.0.0.1:$PORT -h $PILLION_INSTANCE_ID"
    urls: dict[str, str] = {}
    with (work.dir / "gate").open("w") as gate, ThreadPoolExecutor(400) as users:
        fcntl.flock(gate, fcntl.LOCK_EX)
        for name in "a", "b":
            address = f"127.0.0.1:{free_port()}"
            flags = [f"--namespace=/{name}", "--instances=per-id", "--capacity=200", "--strip-prefix"]
            flags += [f"--listen={address}", f"--pinboard-client-id={name}", "--require-secret=false"]
            work.start("run", *flags, "--", "sh", "-c", f"{wait}; {serve}", env=sandbox.pinboard.env())
            sandbox.pinboard.session(client_id=name)
            urls |= {f"{name}{n}": f"http://{address}/{name}/{name}{n}/id" for n in range(200)}
        replies = users.map(fetch, urls.values())
        until(lambda: len(list(work.dir.glob("*.started"))) == 400, "every child")
        fcntl.flock(gate, fcntl.LOCK_UN)
        assert [reply.text.strip() for reply in replies] == list(urls)
