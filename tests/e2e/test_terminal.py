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


def test_ctrl_c_arrives_once_and_no_kill_follows(work: Workspace, terminal: Terminal) -> None:
    work.write(
        "count.py",
        "import os, select, signal, sys\n"
        "signal.signal(signal.SIGINT, lambda *_: os.write(1, b'INT\\n'))\n"
        "os.write(1, b'up\\n')\n"
        "while not select.select([0], [], [], 0.05)[0]: pass\n"
        "print('read', input()); sys.exit(5)\n",
    )
    terminal.type("pillion run --stop-timeout 1ms -- python3 count.py; echo status=$?\n")
    terminal.expect("up")
    terminal.type("\x03")
    terminal.expect("INT")
    terminal.type("more\n")
    assert terminal.expect("status=5").split() == ["read", "more", "status=5"]


def test_ctrl_c_ends_a_shell_loop(work: Workspace, terminal: Terminal) -> None:
    work.write("loop.sh", "for lap in 1 2; do pillion run -- sh -c 'echo lap; exec sleep 600'; done")
    terminal.type("bash loop.sh\n")
    terminal.expect("lap")
    terminal.type("\x03echo status=$?\n")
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
