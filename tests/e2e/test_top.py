"""`pillion top` in a real terminal."""

import os
import re
import signal

import pytest
from support.common import PILLION, children_of, until
from support.jobs import waiting_for
from support.pillion import Workspace
from support.tmux import Tmux

PROJECT = r"""
    [process.web]
    command = "echo from web; exec sleep 600"
    [process."茶屋"]
    command = 'printf "a\033]0;title\007\033[2J\302\2332J b\t世界\n"; exec sleep 600'
    [process.backup]
    command = "echo from backup"
    schedule = "0 0 29 2 *"
    """


def top_in_shell(work: Workspace, prefix: str = "") -> Tmux:
    tmux = Tmux(work, "env", "PS1=prompt>", "bash", "--norc")
    tmux.shows("prompt>")
    tmux.press(f"stty -g >before; {prefix} {PILLION} top", "Enter")
    tmux.shows("NAME", "STATE")
    return tmux


def terminal_is_as_it_was(work: Workspace, tmux: Tmux) -> None:
    until(
        lambda: tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}") == "0 1 1\n", "the modes"
    )
    work.write("after", "")
    tmux.press("stty -g >after", "Enter")
    assert until(lambda: work.read("after"), "stty") == work.read("before")


def test_three_processes_are_shown_and_controlled(work: Workspace) -> None:
    work.up(PROJECT)
    pid = work.process("web", ready=True)["pid"]
    tmux = top_in_shell(work)
    web = tmux.shows("▌ web", "running", str(pid), "%", "MiB")
    assert tmux.shows("茶屋", "running").index("●") + 2 == web.index("●"), "each of the two takes two columns"
    tmux.shows("backup", "idle", "in ")
    tmux.shows("茶屋", "a2J b    世界")
    assert "title" not in tmux("display", "-p", "#{pane_title}")

    tmux.press("r")
    tmux.shows("web is running")
    assert work.process("web")["pid"] != pid
    tmux.press("x")
    tmux.shows("▌ web", "idle")
    tmux.press("Down", "Down", "s", "Enter")
    tmux.shows("─ backup ─")
    tmux.shows("from backup")
    assert "from web" not in tmux.screen()

    tmux("set-buffer", "gs")
    tmux("paste-buffer", "-p")
    tmux("resize-window", "-x", "36", "-y", "9")
    until(lambda: "PID" not in tmux.screen() and "quit" in tmux.screen().splitlines()[8], "a narrow table")
    tmux.shows("▌ backup", "idle")
    tmux("resize-window", "-x", "2", "-y", "2")
    tmux("resize-window", "-x", "100", "-y", "24")
    tmux.shows("NAME", "PID")
    tmux.press("q")
    terminal_is_as_it_was(work, tmux)
    assert work.process("web")["state"] == "idle", "a paste is no command"


@pytest.mark.parametrize("ending", ["C-c", "C-z", "TERM"])
def test_the_terminal_is_restored_and_no_color_is_obeyed(work: Workspace, ending: str) -> None:
    work.up(PROJECT).prints("from web")
    tmux = top_in_shell(work, "NO_COLOR=1")
    tmux.shows("from web")
    styles = {
        code for codes in re.findall(r"\x1b\[([\d;]*)m", tmux.screen("-e")) for code in codes.split(";")
    }
    assert "7" in styles and styles <= {"0", "1", "2", "7", "39", "49"}
    if ending == "TERM":
        os.kill(children_of(int(tmux("display", "-p", "#{pane_pid}")))[0], signal.SIGTERM)
    else:
        tmux.press(ending)
    terminal_is_as_it_was(work, tmux)
    if ending == "C-z":
        tmux.press("fg", "Enter")
        tmux.shows("▌ web", "running")
        tmux.press("q")


def test_it_says_when_pillion_is_gone_and_follows_the_next(work: Workspace) -> None:
    pillion = work.up(PROJECT)
    pillion.prints("from web")
    assert "needs a terminal" in work.run("top").stderr
    tmux = Tmux(work, PILLION, "top")
    tmux.shows("2 running")
    pillion.stop()
    tmux.shows("Pillion has not answered since")
    work.up('[process.new]\ncommand = "echo from new; exec sleep 600"')
    tmux.shows("1 running")
    tmux.shows("from new")


def test_a_stalled_terminal_stalls_nothing(work: Workspace) -> None:
    work.up(
        f'console = "off"\n[process.loud]\ncommand = "echo ready; {waiting_for("go")}; seq 300000; touch done; exec sleep 600"'
    )
    work.process("loud", ready=True)
    tmux = Tmux(work, "sh", "-c", f"{PILLION} top; true")
    tmux.shows("loud", "ready")
    server = int(tmux("display", "-p", "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        work.write("go", "")
        until((work.dir / "done").exists, "the flood's end")
        assert work.run("status", "loud").returncode == 0
    finally:
        os.kill(server, signal.SIGCONT)
    tmux.shows("300000")


@pytest.mark.slow
def test_a_thousand_processes(work: Workspace) -> None:
    table = '[process.p{0}]\ncommand = "echo from {0}; exec sleep 600"\n'
    pillion = work.up("".join(map(table.format, range(1000))), "--console=off")
    work.process("p999", ready=True)
    tmux = Tmux(work, PILLION, "top")
    tmux.shows("1000 running")
    tmux.shows("1-12 of 1000")
    tmux.press("End", "PageUp", "Enter")
    tmux.shows("▌ p987", "%", "MiB")
    tmux.shows("from 987")
    tmux.press("x")
    tmux.shows("999 running", "1 idle")
    assert work.run("stop", "--all").stdout.count("\n") == 1000
    tmux.shows("1000 idle")
    assert pillion.stop() == 0
