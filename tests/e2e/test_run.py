"""`pillion run` is transparent: input, output, signals, descriptors and the exit status."""

import os
import signal
import subprocess

import pytest
from support.common import PILLION, SANITIZED, alive, proc_status, until
from support.pillion import Workspace

CAPTURED = ("--state-dir", "state")
IDLE = "while :; do sleep 0.05; done"


@pytest.mark.parametrize("flags", [(), CAPTURED])
def test_passes_on_input_output_and_status_and_says_nothing(work: Workspace, flags: tuple[str, ...]) -> None:
    done = work.run("run", *flags, "--", "sh", "-c", "cat; printf oops >&2; exit 3", input="in\nput")
    assert (done.returncode, done.stdout, done.stderr) == (3, "in\nput", "oops")


def test_death_by_a_signal_is_reported_as_a_shell_would(work: Workspace) -> None:
    assert work.run("run", "--", "sh", "-c", "kill -KILL $$").returncode == 137


@pytest.mark.parametrize(
    "content, mode, status, cause",
    [
        (None, 0, 127, "command not found"),
        ("#!/bin/sh\n", 0o644, 126, "Permission denied"),
        ("#!/bin/sh\r\necho hi\r\n", 0o755, 127, "CRLF"),
    ],
)
def test_a_command_that_cannot_run_gets_one_message(
    work: Workspace, content: str | None, mode: int, status: int, cause: str
) -> None:
    if content:
        work.write("program", content).chmod(mode)
    done = work.run("run", "--", "./program")
    assert done.returncode == status
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1


def test_a_script_without_a_shebang_runs_as_from_a_shell(work: Workspace) -> None:
    work.write("program", 'echo "$1"').chmod(0o755)
    assert work.run("run", "--", "./program", "hi").stdout == "hi\n"


def test_a_timeout_ends_it_with_124(work: Workspace) -> None:
    done = work.run("run", "--timeout", "100ms", "--", "sleep", "600")
    assert done.returncode == 124 and "timed out" in done.stderr


def test_term_is_passed_on_and_the_childs_answer_is_the_status(work: Workspace) -> None:
    pillion = work.start("run", "--", "sh", "-c", f"trap 'exit 7' TERM; echo up; {IDLE}")
    pillion.prints("up")
    assert pillion.stop() == 7


def test_it_dies_of_the_term_that_killed_its_command(work: Workspace) -> None:
    pillion = work.start("run", "--", "sh", "-c", "echo up; exec sleep 600")
    pillion.prints("up")
    pillion.stop()
    assert pillion.process.returncode == -signal.SIGTERM


@pytest.mark.parametrize("name", ["HUP", "USR1", "USR2", "QUIT", "WINCH", "INT", "ABRT", "SEGV", "TRAP"])
def test_other_signals_are_forwarded(work: Workspace, name: str) -> None:
    pillion = work.start("run", "--", "sh", "-c", f"trap 'echo got {name}' {name}; echo up; {IDLE}")
    pillion.prints("up")
    pillion.signal(signal.Signals["SIG" + name])
    pillion.prints(f"got {name}")
    assert alive(pillion.pid)


def test_int_ends_it_despite_a_restart_policy(work: Workspace) -> None:
    pillion = work.start("run", "--restart", "always", "--", "sh", "-c", "echo up; exec sleep 600")
    pillion.prints("up")
    pillion.signal(signal.SIGINT)
    assert (pillion.wait(), pillion.out) == (130, "up\n")


@pytest.mark.parametrize("crash", [signal.SIGKILL, signal.SIGUSR1])
def test_a_quit_that_the_command_survives_does_not_end_the_restarts(work: Workspace, crash: int) -> None:
    script = f"trap 'echo dump' QUIT; trap 'exit 1' USR1; echo $$ >pid; echo up; {IDLE}"
    pillion = work.start("run", "--restart", "always", "--", "sh", "-c", script)
    pillion.prints("up")
    pillion.signal(signal.SIGQUIT)
    pillion.prints("dump")
    os.kill(work.pid_in("pid"), crash)
    pillion.prints("up\ndump\nup")


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGQUIT, signal.SIGUSR1])
def test_it_dies_of_any_signal_that_it_passed_on_and_that_killed_its_command(
    work: Workspace, number: int
) -> None:
    pillion = work.start("run", "--", "sh", "-c", "ulimit -c 0; echo up; exec sleep 600")
    pillion.prints("up")
    pillion.signal(number)
    assert pillion.process.wait() == -number


@pytest.mark.parametrize("nohup", [False, True])
def test_inherited_signal_state_is_reset_but_for_hup_and_pipe(work: Workspace, nohup: bool) -> None:
    def spoil() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGUSR1, signal.SIGCHLD])
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGCHLD, signal.SIGPIPE] + nohup * [
            signal.SIGHUP
        ]:
            signal.signal(number, signal.SIG_IGN)

    done = work.run("run", "--", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status", preexec_fn=spoil)
    ignored = 1 << (signal.SIGPIPE - 1) | nohup << (signal.SIGHUP - 1)
    assert [int(line.split()[1], 16) for line in done.stdout.splitlines()] == [0, ignored]
    assert done.returncode == 0


def test_the_child_has_the_callers_descriptors_and_none_of_pillions(work: Workspace) -> None:
    script = f'exec "{PILLION}" run --state-dir state -- sh -c "echo hi >&7; ls /proc/\\$\\$/fd" 7>passed'
    shell = work.spawn(["sh", "-c", script])
    assert shell.wait() == 0
    assert (shell.out.split(), work.read("passed")) == (["0", "1", "2", "7"], "hi\n")


def test_a_closed_stdin_stays_closed(work: Workspace) -> None:
    shell = work.spawn(["sh", "-c", f'exec "{PILLION}" run -- sh -c "ls /proc/\\$\\$/fd" <&-'])
    assert (shell.wait(), shell.out.split()) == (0, ["1", "2"])


def test_python_is_unbuffered_when_captured(work: Workspace) -> None:
    work.start("run", *CAPTURED, "--", "python3", "-c", "import time; print('up'); time.sleep(600)").prints(
        "up"
    )
    shown = work.run(
        "run", *("--state-dir", "b"), "--", "printenv", "PYTHONUNBUFFERED", env={"PYTHONUNBUFFERED": ""}
    )
    assert shown.stdout == "\n"


def test_pty_gives_terminals_and_keeps_the_streams_apart(work: Workspace) -> None:
    done = work.run("run", "--pty", "--", "sh", "-c", "test -t 1 && echo out; test -t 2 && echo err >&2")
    assert (done.stdout, done.stderr) == ("out\n", "err\n")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
def test_another_user_gets_its_groups_and_home_and_can_reopen_stderr(work: Workspace) -> None:
    script = "id -un; id -G; echo $HOME; echo hi >/dev/stderr"
    done = work.run("run", *CAPTURED, "--user", "nobody", "--", "sh", "-c", script)
    assert (done.stdout.split(), done.stderr) == (["nobody", "65534", "/nonexistent"], "hi\n")
    assert work.run("run", "--user", "4242:77", "--", "id", "-G").stdout == "77\n"
    unknown = work.run("run", "--user", "no-such-user", "--", "true")
    assert unknown.returncode != 0 and "no-such-user" in unknown.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
def test_another_user_can_reopen_pipes_that_are_not_captured(work: Workspace) -> None:
    done = work.run(
        "run", "--user", "nobody", "--", "sh", "-c", "tee /dev/stderr </dev/stdin >/dev/stdout", input="hi"
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "hi", "hi")


def test_a_child_can_write_to_the_stdout_of_a_pillion_that_holds_no_secret(work: Workspace) -> None:
    plain = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    pillion = work.spawn([*plain, PILLION, "run", "--", "sh", "-c", "echo hi >/proc/$PPID/fd/1"])
    assert (pillion.wait(), pillion.out) == (0, "hi\n")


def test_secrets_reach_the_child_neither_by_its_environment_nor_by_pillions(work: Workspace) -> None:
    env = {"SYNAPSYS_CORE_TOKEN": "hush-core", "PINBOARD_WORKER_TOKEN": "hush-pinboard"}
    # Root may read any process, so root tries it without that capability.
    plain = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    pillion = work.spawn([*plain, PILLION, "run", "--", "sh", "-c", "env; cat /proc/$PPID/environ"], env)
    pillion.wait()
    assert "PATH=" in pillion.out and "hush" not in pillion.out + pillion.err


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has threads of its own")
def test_an_idle_wrapper_has_one_thread_and_never_wakes(work: Workspace) -> None:
    pillion = work.start("run", "--", "sh", "-c", "echo up; exec sleep 600")
    pillion.prints("up")
    until(lambda: proc_status(pillion.pid)["State"].startswith("S"), "Pillion to sleep")
    before = proc_status(pillion.pid)
    with pytest.raises(subprocess.TimeoutExpired):
        pillion.wait(0.5)
    assert proc_status(pillion.pid)["voluntary_ctxt_switches"] == before["voluntary_ctxt_switches"]
    assert before["Threads"] == "1"


def test_captured_output_that_cannot_be_written_is_no_success(work: Workspace) -> None:
    with open("/dev/full", "w") as full:
        pillion = work.start("run", *CAPTURED, "--", "seq", "1000", stdout=full)
    assert pillion.wait() == 125
    assert pillion.err.count("No space left on device") == 1


def test_a_failed_liveness_probe_is_no_success(work: Workspace) -> None:
    probe = ["--live", "test ! -e sick", "--live-interval", "20ms"]
    assert (
        work.run("run", *probe, "--", "sh", "-c", f"trap 'exit 0' TERM; touch sick; {IDLE}").returncode == 1
    )
