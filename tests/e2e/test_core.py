"""The real binary against the sandbox's Core: commands, lines, self-started runs and restarts."""

import signal

import pytest
from support.common import alive, until
from support.pillion import Running, Workspace
from support.sandbox import BEAT, Sandbox

SERVER = "echo $$ > pid; echo up; exec sleep 600"


def on_command(work: Workspace, sandbox: Sandbox, script: str, *flags: str) -> Running:
    argv = ["run", "--name", "app", "--start", "on-command", *flags, "--", "sh", "-c", script]
    return work.start(*argv, env=sandbox.core.env())


def test_core_starts_stops_and_starts_again(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    pillion = on_command(work, sandbox, SERVER)
    for _ in range(2):
        run = core.start("app")
        core.has_line("up", run_id=run)
        core.process("app", state="running", acked=True)
        core.stop("app")
        core.process("app", state="idle", acked=True)
        assert core.messages(run_id=run)[-1].startswith("[pillion] stopped")
        assert not alive(int(work.read("pid")))
    pillion.stop()
    assert pillion.err == ""
    assert core.max_beats_in_flight() == 1
    assert [call.headers.get("authorization") for call in core.calls("/api/health")] == [None]


def test_lines_reach_core_clean_and_with_their_level(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    script = r"""printf '\033[31m"red"\t\\\033[0m\n\n1%%\r99%%\n'; echo $0; printf 'no newline'; exit 3"""
    argv = ["run", "--name", "app", "--start", "on-command", "--", "sh", "-c", script, core.token]
    work.start(*argv, env=core.env())
    core.start("app")
    assert core.has_line("exited with status 3").level == "error"
    red, progress, token, last, _ = core.lines()
    assert (red.message, red.level, progress.message) == ('"red"\t\\', "info", "99%")
    assert core.token not in token.message
    assert last.message == "no newline"
    core.process("app", state="failed", acked=True)
    assert core.line_counts()["skipped"] == 0


def test_without_capture_core_gets_only_pillions_lines(work: Workspace, sandbox: Sandbox) -> None:
    argv = ["run", "--name", "app", "--start", "on-command", "--", "echo", "private"]
    pillion = work.start(*argv, env=sandbox.core.env() | {"SYNAPSYS_CAPTURE_CONSOLE": "false"})
    sandbox.core.start("app")
    sandbox.core.has_line("[pillion] ")
    assert [line.split(" after")[0] for line in sandbox.core.messages()] == ["[pillion] exited with status 0"]
    assert pillion.out == "private\n"


def test_a_failed_spawn_is_tried_again_until_it_works(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    program = work.write("job", "#!/bin/sh\necho mended\n")
    pillion = work.start("run", "--name", "app", "--start", "on-command", "--", "./job", env=core.env())
    run = core.start("app")
    core.process("app", state="failed", acked=False)
    core.next_beats(3)
    assert len(pillion.err.splitlines()) == 1
    program.chmod(0o755)
    core.has_line("mended", run_id=run)
    core.process("app", state="idle", acked=True)


def test_an_outage_costs_no_line_and_is_logged_twice(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    pillion = on_command(work, sandbox, "echo up; until [ -e go ]; do sleep .05; done; seq 20000; sleep 600")
    core.start("app")
    core.has_line("up")
    with core.outage():
        pillion.prints("fail")
        work.write("go", "")
        pillion.prints("20000")
    until(lambda: core.line_counts()["stored"] > 20000)
    assert core.messages() == ["up", *map(str, range(1, 20001))]
    assert len(pillion.err.splitlines()) == 2


def test_lost_replies_a_size_limit_and_a_refused_line(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    core.fault(path=BEAT, containing="poison", status=400)
    core.fault(path=BEAT, larger_than=20_000, status=413)
    core.fault(path=BEAT, containing='"message":"7"', times=1, handle_first=True, drop=True)
    argv = [
        "run",
        "--name",
        "app",
        "--start",
        "on-command",
        "--",
        "sh",
        "-c",
        "seq 300; echo poison; echo end",
    ]
    work.start(*argv, env=core.env(interval="100ms"))
    core.start("app")
    core.has_line("exited")
    expected = [*map(str, range(1, 301)), "[pillion] dropped 1 line that Core refused", "end"]
    assert core.messages()[:-1] == expected


def test_a_hung_core_delays_neither_the_child_nor_a_bounded_shutdown(
    work: Workspace, sandbox: Sandbox
) -> None:
    sandbox.core.fault(hang=True)
    env = sandbox.core.env() | {"SYNAPSYS_REQUEST_TIMEOUT": "10m", "SYNAPSYS_SHUTDOWN_TIMEOUT": "3s"}
    pillion = work.start("run", "--", "sh", "-c", SERVER, env=env)
    pillion.prints("up")
    assert pillion.stop() == 128 + signal.SIGTERM


def test_fail_fast_ends_pillion_before_the_child_starts(work: Workspace, sandbox: Sandbox) -> None:
    env = sandbox.core.env() | {"SYNAPSYS_CORE_URL": sandbox.core.url + "/console"}
    assert work.run("run", "--", "echo", "ran", env=env).stdout == "ran\n"
    result = work.run("run", "--", "echo", "ran", env=env | {"SYNAPSYS_FAIL_FAST": "true"})
    assert (result.returncode, result.stdout) == (125, "")


@pytest.mark.parametrize("state_dir", ["none", "state"])
def test_a_cron_job_gets_its_own_execution_each_night(
    work: Workspace, sandbox: Sandbox, state_dir: str
) -> None:
    core = sandbox.core
    codes = [1, 0, 2, 0]
    for code in codes:
        argv = ["run", "--name", "cron", "--type", "progressive", "--state-dir", state_dir, "--"]
        result = work.run(*argv, "sh", "-c", f"seq 6000; exit {code}", env=core.env(operator=True))
        assert (result.returncode, result.stderr) == (code, "")
    runs = core.process("cron", acked=True).executions
    assert [run.state for run in runs] == ["failed" if code else "idle" for code in codes]
    for run in runs:
        assert core.messages(run_id=run.run_id)[:-1] == [str(number) for number in range(1, 6001)]


def test_without_credentials_a_cron_job_exits_at_once_and_quietly(work: Workspace, sandbox: Sandbox) -> None:
    argv = ["run", "--name", "cron", "--type", "progressive", "--", "sh", "-c", "echo done; exit 4"]
    result = work.run(*argv, env=sandbox.core.env(interval="1h"))
    assert (result.returncode, result.stdout, result.stderr) == (4, "done\n", "")
    assert sandbox.core.process("cron").state == "failed"
    assert len(sandbox.core.beats()) <= 3


def test_a_wrong_operator_password_is_said_once_and_harms_nothing(work: Workspace, sandbox: Sandbox) -> None:
    env = sandbox.core.env(operator=True) | {"PILLION_CORE_OPERATOR_PASSWORD": "not-the-password"}
    pillion = work.start("run", "--name", "app", "--", "sh", "-c", SERVER, env=env)
    sandbox.core.process("app", state="running")
    sandbox.core.next_beats(2)
    assert len(sandbox.core.calls("/api/auth/login")) == 1
    assert pillion.err.count("cannot log in") == 1
    assert "not-the-password" not in pillion.err


def test_a_start_names_a_self_started_run_and_takes_its_earlier_lines(
    work: Workspace, sandbox: Sandbox
) -> None:
    pillion = work.start("run", "--name", "app", "--", "sh", "-c", SERVER, env=sandbox.core.env())
    pillion.prints("up")
    sandbox.core.has_line("up", run_id=sandbox.core.start("app"))
    assert pillion.out == "up\n"


def test_a_killed_pillion_resumes_the_server_but_never_the_job(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    work.write(
        "pillion.toml",
        """
        state_dir = "state"
        [process.server]
        command = "echo up; exec sleep 600"
        start = "on-command"
        [process.job]
        command = "echo ran >> runs; exec sleep 600"
        type = "progressive"
        start = "on-command"
        [process.stopped]
        command = "echo ran >> stopped; exec sleep 600"
        """,
    )
    pillion = work.start("up", env=core.env())
    run = core.start("server")
    core.has_line("up")
    core.stop("stopped")
    core.process("stopped", state="idle", acked=True)
    with core.fault(path=BEAT, containing='"progressive","currentState":"running"', drop=True):
        core.start("job")
        until(lambda: work.read("runs"))
        pillion.kill()

    work.start("up", env=core.env())
    core.process("job", state="failed", acked=True)
    mark = core.has_line("resumed after an unclean end", run_id=run).message
    until(lambda: core.messages(run_id=run) == ["up", mark, "up"])
    assert (work.read("runs"), work.read("stopped")) == ("ran\n", "ran\n")
    assert core.line_counts()["conflicting"] == 0


def test_starts_work_again_after_core_is_reset(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    on_command(work, sandbox, "echo ran")
    for _ in range(2):
        core.has_line("ran", run_id=core.start("app"))
    core.reset()
    core.process("app", ack_token=0)
    core.has_line("ran", run_id=core.start("app"))


def test_a_second_worker_of_one_name_runs_without_core(work: Workspace, sandbox: Sandbox) -> None:
    env = sandbox.core.env() | {"SYNAPSYS_WORKER_NAME": "twin"}
    work.start("run", "--name", "first", "--", "sleep", "600", env=env)
    sandbox.core.process("first")
    second = work.run("run", "--name", "second", "--", "echo", "ran", env=env)
    assert (second.returncode, second.stdout) == (0, "ran\n")
    assert "twin" in second.stderr
    assert [process.name for process in sandbox.core.processes()] == ["first"]
