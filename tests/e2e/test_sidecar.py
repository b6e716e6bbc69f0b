"""`pillion sidecar` and `pillion shim`, as two programs on one machine."""

import json
import signal
import socket
import struct

import pytest
from support.common import alive, free_port, until
from support.pillion import Running, Workspace
from support.sandbox import Sandbox

SERVER = "echo $$ >pid; exec python3 -m http.server -b 127.0.0.1 $PORT"


def sidecar(work: Workspace, env: dict[str, str], *flags: str) -> Running:
    return work.start("sidecar", "--link", "link", "--socket", "control", *flags, env=env)


def shim(work: Workspace, script: str, *flags: str) -> Running:
    return work.start("shim", "--link", "link", "--name", "app", *flags, "--", "sh", "-c", script)


def frame(kind: bytes, payload: bytes) -> bytes:
    return kind + struct.pack("<I", len(payload)) + payload


def exchange(work: Workspace, request: bytes) -> bytes:
    """What the sidecar answers before it hangs up."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(30)
        link.connect(f"/proc/{work.status('--socket', 'control')['pid']}/cwd/link/link.sock")
        link.sendall(request)
        return link.makefile("rb").read()


def test_core_stops_and_starts_the_shims_child_and_has_its_lines(work: Workspace, sandbox: Sandbox) -> None:
    app = shim(work, "echo hello $$; exec sleep 600")
    app.prints("hello")
    sidecar(work, sandbox.core.env(operator=True))
    sandbox.core.has_line(app.out.strip())
    assert (work.dir / "link/pillion").exists()

    sandbox.core.stop("app")
    sandbox.core.process("app", state="idle", acked=True)
    assert alive(app.pid)
    assert sandbox.core.has_line("hello", run_id=sandbox.core.start("app")).sequence == 1
    assert work.run("restart", "app", "--socket", "control").returncode == 0
    assert app.stop() == 143
    sandbox.core.process("app", state="idle")


def test_killing_the_sidecar_loses_no_line_and_leaves_the_child(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    script = "echo $$ >pid; i=0; until [ -e end ]; do i=$((i+1)); echo $i; sleep 0.002; done; echo last"
    app = shim(work, script, "--start", "on-command")
    running = sidecar(work, core.env())
    run = core.start("app")
    child = work.pid_in("pid")
    for _ in range(3):
        stored = len(core.lines())
        until(lambda: len(core.lines()) > stored, "more lines")
        running.kill()
        running = sidecar(work, core.env())
    assert alive(child) and work.pid_in("pid") == child
    work.write("end", "")
    core.has_line("exited with status 0")
    assert core.messages(run_id=run)[:-1] == app.out.splitlines()
    assert core.line_counts()["conflicting"] == 0


def test_a_vanished_shim_is_failed_and_its_successor_gets_a_new_run(
    work: Workspace, sandbox: Sandbox
) -> None:
    core = sandbox.core
    running = sidecar(work, core.env(operator=True))
    app = shim(work, "seq 3; exec sleep 600")
    core.has_line("3")
    app.kill()
    core.process("app", state="failed")
    core.has_line("its shim vanished")

    shim(work, "echo again; until [ -e go ]; do sleep 0.02; done; echo later; exec sleep 600")
    core.has_line("again")
    running.kill()
    work.write("go", "")
    sidecar(work, core.env(operator=True))
    core.has_line("later")
    first, second = core.process("app", state="running").executions
    assert core.messages(run_id=first.run_id)[:3] == ["1", "2", "3"]
    assert core.messages(run_id=second.run_id) == ["again", "later"]


def test_in_a_job_the_shim_exits_with_the_status_once_core_has_every_line(
    work: Workspace, sandbox: Sandbox
) -> None:
    running = sidecar(work, sandbox.core.env(operator=True))
    assert shim(work, "seq 12000; exit 3", "--type", "progressive").wait() == 3
    assert sandbox.core.messages()[:-1] == [str(number) for number in range(1, 12001)]
    assert running.stop() == 0
    assert sandbox.core.process("app").state == "failed"


def test_a_shim_with_no_sidecar_says_what_was_not_sent_within_its_timeout(work: Workspace) -> None:
    app = shim(work, "seq 3; exec sleep 600", "--shutdown-timeout=4s")
    app.prints("3")
    assert app.stop() == 143
    assert "no sidecar, so the end of app may not have been sent, nor up to 4 lines before it" in app.err


def test_a_check_ends_at_once_and_says_what_would_stop_the_sidecar(work: Workspace, sandbox: Sandbox) -> None:
    check = ["sidecar", "--check", "--link", "link", "--socket", "control"]
    done = work.run(*check, env=sandbox.core.env())
    assert (done.returncode, done.stderr) == (0, "") and not sandbox.core.beats()
    done = work.run(*check, env={"SYNAPSYS_CORE_URL": sandbox.core.url})
    assert done.returncode == 78 and "SYNAPSYS_CORE_TOKEN" in done.stderr
    done = work.run(*check, "--admin-listen", sandbox.url.removeprefix("http://"))
    assert done.returncode == 125 and "--admin-listen" in done.stderr
    with sandbox.core.outage():
        assert work.run(*check, env=sandbox.core.env()).returncode == 0
        assert work.run(*check, "--fail-fast", env=sandbox.core.env()).returncode == 125
    sidecar(work, sandbox.core.env())
    shim(work, "exec sleep 600")
    sandbox.core.process("app", state="running")


def test_ids_are_reclaimed_and_the_drain_starts_in_the_shim(work: Workspace, sandbox: Sandbox) -> None:
    pinboard = sandbox.pinboard
    flags = ("--listen", f"127.0.0.1:{free_port()}", "--pinboard-client-id", "pod")
    running = sidecar(work, pinboard.env(), *flags)
    work.write("index.html", "served")
    app = shim(work, SERVER, "--namespace", "/rooms", "--strip-prefix")
    old = pinboard.session()
    assert pinboard.fetch("/rooms/1/").text == "served"

    running.kill()
    sidecar(work, pinboard.env(), *flags)
    until(lambda: pinboard.session().id != old.id, "a new session")
    reclaim = pinboard.registrations()[-1].body
    assert (reclaim["instances"], reclaim["prevSessionId"]) == ({"/rooms": ["1"]}, old.id)
    until(lambda: pinboard.fetch("/rooms/1/").status == 200, "the id to be served again")
    assert "restarting" not in app.err and alive(work.pid_in("pid"))

    app.stop()
    assert pinboard.sessions()[-1].draining


def test_a_shim_evicts_by_itself_when_its_sidecar_stays_away(work: Workspace, sandbox: Sandbox) -> None:
    sandbox.pinboard.configure(lease=3)
    running = sidecar(work, sandbox.pinboard.env(), "--listen", f"127.0.0.1:{free_port()}")
    shim(work, SERVER, "--namespace", "/rooms", "--strip-prefix")
    until(lambda: sandbox.pinboard.fetch("/rooms/1/").status == 200, "the id to be placed")
    holder = work.pid_in("pid")
    running.kill()
    until(lambda: not alive(holder), "the child that held the id to end")


def test_a_sidecar_that_is_stopped_alone_leaves_the_child_running(work: Workspace) -> None:
    running = sidecar(work, {})
    shim(work, "echo $$ >pid; exec sleep 600")
    work.process("app", "--socket", "control", state="running")
    assert running.stop() == 0
    assert alive(work.pid_in("pid"))


def test_a_sidecar_that_is_stopped_with_its_shim_waits_for_the_last_lines(
    work: Workspace, sandbox: Sandbox
) -> None:
    running = sidecar(work, sandbox.core.env(operator=True))
    app = shim(work, "trap 'sleep 1.5; echo farewell; exit' TERM; echo up; while :; do sleep 0.02; done")
    sandbox.core.has_line("up")
    app.signal(signal.SIGTERM)
    assert running.stop() == 0
    assert "farewell" in sandbox.core.messages()


@pytest.mark.parametrize(
    "request_",
    [b"GET / HTTP/1.1\r\n\r\n", b"M\xff\xff\xff\xff", frame(b"M", b"[" * 9999), frame(b"L", b"12345678x\n")],
    ids=["not-frames", "oversized", "not-json", "before-hello"],
)
def test_a_bad_frame_drops_that_link_and_nothing_else(work: Workspace, request_: bytes) -> None:
    sidecar(work, {})
    app = shim(work, "exec sleep 600")
    work.process("app", "--socket", "control", state="running")
    assert exchange(work, request_) == b""
    assert work.process("app", "--socket", "control")["state"] == "running" and "lost" not in app.err


def test_a_version_mismatch_and_a_taken_name_say_so(work: Workspace) -> None:
    running = sidecar(work, {})
    answer = exchange(work, frame(b"M", json.dumps({"kind": "hello", "version": 99}).encode()))
    assert b"version 99" in answer
    running.prints("version 99")

    shim(work, "exec sleep 600")
    work.process("app", "--socket", "control", state="running")
    shim(work, "exec sleep 600").prints('another shim has the name "app"')


def test_each_scheduled_run_that_cannot_be_spawned_says_why(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    sidecar(work, core.env(operator=True))
    work.start("shim", "--link=link", "--name=app", "--schedule=every 1s", "--", "./missing")
    until(lambda: len(core.process("app").executions) > 3, "three runs")
    for run in core.process("app").executions[:3]:
        core.has_line("cannot run ./missing", run_id=run.run_id)


def test_a_wrong_port_is_said_in_the_containers_log(work: Workspace) -> None:
    shim(work, "exec sleep 600", "--namespace=/a", f"--port={free_port()}").prints("its ready probe fails")


def test_a_missing_secret_is_named_by_its_path(work: Workspace, sandbox: Sandbox) -> None:
    env = {"SYNAPSYS_CORE_URL": sandbox.core.url, "CREDENTIALS_DIRECTORY": str(work.dir)}
    assert f"put it in {work.dir}/core-token" in work.run("sidecar", "--link=link", env=env).stderr
