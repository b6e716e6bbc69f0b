"""Orders from Core and the command line: the latest wins, and a crash undoes none."""

import signal

import pytest
from support.common import alive, until
from support.pillion import Running, Workspace
from support.sandbox import Sandbox

THREE = """
[process.a]
command = "echo ran >>a; exec sleep 600"
[process.b]
command = "echo ran >>b; trap '' TERM; exec sleep 600"
stop_timeout = "300ms"
[process.c]
command = "echo ran >>c; exec sleep 600"
start = "on-command"
"""


def test_a_start_while_a_timed_out_job_is_being_stopped_runs_it_next(
    work: Workspace, sandbox: Sandbox
) -> None:
    core = sandbox.core
    work.up(
        """
        [process.job]
        command = "echo begun; trap 'echo late; until [ -e go ]; do sleep .02; done; exit' TERM; sleep 600 & wait"
        type = "progressive"
        start = "on-command"
        timeout = "300ms"
        """,
        env=core.env(interval="200ms"),
    )
    core.has_line("late", run_id=core.start("job"))
    second = core.start("job")
    core.next_beats(2)
    assert not core.process("job").acked
    work.write("go", "")
    assert core.has_line("begun", run_id=second).sequence == 1


@pytest.mark.parametrize("with_core", [False, True])
def test_a_crash_undoes_no_order_and_a_clean_shutdown_only_the_clis(
    work: Workspace, sandbox: Sandbox, with_core: bool
) -> None:
    core = sandbox.core
    env = core.env() if with_core else {}
    pillion = work.up(THREE, env=env)
    until(lambda: work.read("a") and work.read("b"))
    if with_core:
        core.stop("b")
        core.process("b", state="failed", acked=True)
    else:
        work.run("stop", "b")
    assert work.run("start", "c").returncode == 0
    assert work.run("stop", "a").returncode == 0
    pillion.kill()

    pillion = work.up(THREE, env=env)
    until(lambda: work.read("c") == "ran\nran\n")
    states = {process["name"]: process["state"] for process in work.status()["processes"]}
    assert states == {"a": "idle", "b": "failed", "c": "running"}
    assert work.process("a")["stopped_by"] == "cli"
    if with_core:
        core.next_beats(2)
        assert {process.name: process.state for process in core.processes()} == states
    assert (work.read("a"), work.read("b")) == ("ran\n", "ran\n")
    assert pillion.stop() == 0

    work.up(THREE, env=env)
    work.process("a", state="running")
    assert work.process("b")["state"] == ("failed" if with_core else "running")
    assert work.process("c")["state"] == "idle"


def shim(work: Workspace, start: str) -> Running:
    script = "echo $$ >>pids; echo up; exec sleep 600"
    return work.start("shim", "--link", "link", "--name", "app", "--start", start, "--", "sh", "-c", script)


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_an_app_that_core_started_runs_again_in_a_new_container(
    work: Workspace, sandbox: Sandbox, end: int
) -> None:
    core = sandbox.core
    work.start("sidecar", "--link", "link", env=core.env())
    app = shim(work, "on-command")
    run = core.start("app")
    core.has_line("up")
    app.signal(end)
    app.wait()
    core.process("app", state="failed" if end == signal.SIGKILL else "idle")
    shim(work, "on-command")
    until(lambda: core.messages(run_id=run).count("up") == 2)
    assert len(core.process("app", state="running").executions) == 1


@pytest.mark.parametrize("when", ["before", "between"])
def test_an_app_that_core_stopped_stays_stopped_in_a_new_container(
    work: Workspace, sandbox: Sandbox, when: str
) -> None:
    core = sandbox.core
    work.start("sidecar", "--link", "link", env=core.env())
    app = shim(work, "now")
    core.process("app", state="running")
    if when == "between":
        app.kill()
        core.process("app", state="failed")
    core.stop("app")
    core.process("app", acked=True, state="idle" if when == "before" else "failed")
    app.kill()
    shim(work, "now").prints("stays idle")
    core.next_beats(2)
    assert len(work.read("pids").split()) == 1
    core.has_line("up", run_id=core.start("app"))


@pytest.mark.slow
def test_a_command_to_a_frozen_shim_returns_and_is_obeyed_after_the_thaw(work: Workspace) -> None:
    work.start("sidecar", "--link", "link", "--socket", "control")
    app = shim(work, "now")
    work.process("app", "--socket", "control", state="running")
    child = work.pid_in("pids")
    app.signal(signal.SIGSTOP)
    stop = work.run("stop", "app", "--socket", "control")
    app.signal(signal.SIGCONT)
    assert stop.returncode == 1 and "may still be running: its shim does not answer" in stop.stderr
    work.process("app", "--socket", "control", state="idle")
    assert not alive(child)


def test_an_order_that_cannot_be_saved_says_so(work: Workspace) -> None:
    work.up('state_dir = "state"\n' + THREE)
    work.process("a", phase="alive")
    assert work.run("stop", "b").returncode == 0
    (work.dir / "state/state.json.changes").unlink()
    (work.dir / "state/state.json.changes").mkdir()
    assert work.run("stop", "a").stdout.startswith("a stopped; a crash would undo that")


def test_stopping_a_job_that_has_succeeded_holds_nothing_back_after_a_crash(work: Workspace) -> None:
    pillion = work.up(
        """
        [process.migrate]
        type = "progressive"
        command = "echo ran >>runs"
        [process.web]
        command = "sleep 600"
        after = ["migrate"]
        """
    )
    work.process("web", phase="alive")
    assert work.run("stop", "migrate").stdout == "migrate was not running\n"
    pillion.kill()
    work.start("up").prints("started web")
    assert work.read("runs") == "ran\n"
