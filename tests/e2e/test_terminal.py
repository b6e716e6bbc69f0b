"""Under a terminal, a wrapped command is one job with Pillion."""

from collections.abc import Iterator

import pytest
from support.common import alive, proc_status, until
from support.pillion import Workspace
from support.terminal import Terminal


@pytest.fixture
def terminal(work: Workspace) -> Iterator[Terminal]:
    opened = Terminal(work)
    yield opened
    opened.hang_up()


@pytest.mark.parametrize("flags", ["", "--state-dir state", "--stop-signal INT"])
def test_ctrl_c_arrives_once_and_no_kill_follows(work: Workspace, terminal: Terminal, flags: str) -> None:
    work.write(
        "count.py",
        "import os, select, signal, sys\n"
        "signal.signal(signal.SIGINT, lambda *_: os.write(1, b'INT\\n'))\n"
        "os.write(1, b'up\\n')\n"
        "while not select.select([0], [], [], 0.05)[0]: pass\n"
        "print('read', input()); sys.exit(5)\n",
    )
    terminal.type(f"pillion run {flags} --stop-timeout 1ms -- python3 count.py; echo status=$?\n")
    terminal.expect("up")
    terminal.type("\x03")
    terminal.expect("INT")
    terminal.type("more\n")
    assert terminal.expect("status=5").split() == ["read", "more", "status=5"]


@pytest.mark.parametrize("flags", ["", "--state-dir state --restart always"])
def test_ctrl_c_ends_a_shell_loop(work: Workspace, terminal: Terminal, flags: str) -> None:
    work.write("loop.sh", f"for lap in 1 2; do pillion run {flags} -- sh -c 'echo lap; exec sleep 600'; done")
    terminal.type("bash loop.sh\n")
    terminal.expect("lap")
    terminal.type("\x03")
    until(lambda: len(work.survivors()) == 1, "the loop to end")
    terminal.type("echo status=$?\n")
    assert "lap" not in terminal.expect("status=130")


@pytest.mark.parametrize("flags", ["", "--state-dir state", "--pty"])
def test_reading_ctrl_z_and_fg_work(work: Workspace, terminal: Terminal, flags: str) -> None:
    terminal.type(f"pillion run {flags} -- sh -c 'echo $$ >pid; echo up; read x; echo got $x'\n")
    terminal.expect("up")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    child = work.pid_in("pid")
    assert proc_status(child)["State"].startswith("T")
    terminal.type("fg\n")
    until(lambda: not proc_status(child)["State"].startswith("T"), "the child to continue")
    terminal.type("hello\n")
    terminal.expect("got hello")


@pytest.mark.parametrize("flags", ["", "--pty"])
def test_a_resize_reaches_the_child(work: Workspace, terminal: Terminal, flags: str) -> None:
    work.write("size.sh", "trap 'stty size <&1' WINCH; echo up; while :; do sleep 0.05; done")
    terminal.type(f"pillion run {flags} -- sh size.sh\n")
    terminal.expect("up")
    terminal.resize(33, 111)
    terminal.expect("33 111")


def test_under_up_ctrl_c_stops_and_a_second_one_kills(work: Workspace, terminal: Terminal) -> None:
    work.write(
        "Procfile",
        "deaf: trap 'echo asked' TERM; trap 'echo interrupted' INT; echo up; while :; do sleep 0.05; done",
    )
    terminal.type("pillion up; echo status=$?\n")
    terminal.expect(" up")
    terminal.type("\x03")
    assert "interrupted" not in terminal.expect("asked")
    terminal.type("\x03")
    terminal.expect("status=0")


def test_closing_the_terminal_ends_up(work: Workspace, terminal: Terminal) -> None:
    work.write("Procfile", "app: echo $$ >pid; exec sleep 600")
    terminal.type("pillion up\n")
    child = work.pid_in("pid")
    terminal.hang_up()
    until(lambda: not alive(child), "the child to end")


@pytest.mark.parametrize("flags", ["--state-dir state", "--pty", "--state-dir state --capture stderr"])
def test_a_captured_shell_has_its_prompt_and_job_control(
    work: Workspace, terminal: Terminal, flags: str
) -> None:
    inner = f"PS1='inner> ' pillion run {flags} -- bash --norc"
    terminal.type(f"stty -g >before; {inner}; code=$?; stty -g >after; echo status=$code\n")
    assert "no job control" not in terminal.expect("inner> ")
    terminal.type("sh -c 'echo job-$((1 + 1)); exec sleep 600'\n")
    terminal.expect("job-2")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("fg\n")
    terminal.expect("sleep 600")
    until(lambda: not any(proc_status(int(pid)).get("State", "").startswith("T") for pid in work.survivors()))
    terminal.type("\x03")
    terminal.expect("inner> ")
    terminal.type("exit 7\n")
    terminal.expect("status=7")
    assert work.read("before") == work.read("after")
    if "state" in flags:
        assert "job-2" in work.run("logs", "--state-dir", "state").stdout


def test_a_captured_interpreter_prompts(work: Workspace, terminal: Terminal) -> None:
    terminal.type("pillion run --state-dir state -- python3 -q; echo status=$?\n")
    terminal.expect(">>> ")
    terminal.type("import os; print(os.isatty(0) + os.isatty(1) + os.isatty(2), 'terminals')\n")
    terminal.expect("3 terminals")
    terminal.type("exit(3)\n")
    terminal.expect("status=3")


def test_a_captured_job_in_the_background_leaves_the_keys_to_the_shell(
    work: Workspace, terminal: Terminal
) -> None:
    terminal.type("pillion run --state-dir state -- sh -c 'echo up; read x; echo got $x' &\n")
    terminal.expect("up")
    terminal.type("echo shell-$((2 + 1))\n")
    terminal.expect("shell-3")
    terminal.type("fg\n")
    terminal.expect("read x")
    terminal.type("hello\n")
    terminal.expect("got hello")


def test_a_captured_command_that_cannot_run_leaves_the_terminal_alone(terminal: Terminal) -> None:
    terminal.type("pillion run --pty -- ./missing; echo status=$?\n")
    assert "command not found" in terminal.expect("status=127")


def test_a_resize_is_no_stop_though_winch_is_the_stop_signal(work: Workspace, terminal: Terminal) -> None:
    work.write("size.sh", "trap 'echo resized' WINCH; echo up; while :; do sleep 0.05; done")
    terminal.type("pillion run --stop-signal WINCH --socket control -- sh size.sh\n")
    terminal.expect("up")
    terminal.resize(33, 111)
    terminal.expect("resized")
    assert not work.status("--socket", "control")["shutting_down"]


def test_ctrl_c_at_a_captured_shells_prompt_leaves_the_caller_alone(
    work: Workspace, terminal: Terminal
) -> None:
    work.write(
        "caller.sh", "PS1='inner> ' pillion run --state-dir state -- bash --norc; echo went-$((1 + 1))"
    )
    terminal.type("sh caller.sh\n")
    terminal.expect("inner> ")
    terminal.type("\x03")
    terminal.expect("inner> ")
    terminal.type("exit\n")
    terminal.expect("went-2")


@pytest.mark.parametrize("flags", ["", "--state-dir state"])
def test_ctrl_c_reaches_a_daemon(work: Workspace, terminal: Terminal, flags: str) -> None:
    redis = "redis-server --port 0 --unixsocket redis.sock --daemonize yes --pidfile pid"
    terminal.type(f"pillion run --daemon --socket control {flags} -- {redis}; echo status=$?\n")
    work.process("redis-server", "--socket", "control", pid=work.pid_in("pid"))
    terminal.type("\x03")
    terminal.expect("status=0")


def test_a_string_under_up_has_no_controlling_terminal(work: Workspace, terminal: Terminal) -> None:
    work.write("Procfile", "app: sh -c 'true </dev/tty || echo none-$((1 + 1))'")
    terminal.type("pillion up\n")
    terminal.expect("none-2")
