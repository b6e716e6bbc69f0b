"""What becomes of a child's bytes, on the console and in Core."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support.common import SANITIZED, peak_memory_mib, until
from support.pillion import Workspace
from support.sandbox import Sandbox

# A state directory makes even the raw console's streams pass through Pillion.
CAPTURED = ["run", "--name", "job", "--state-dir", "state"]


def child_lines(sandbox: Sandbox) -> list[str]:
    return [message for message in sandbox.core.messages() if not message.startswith("[pillion] ")]


def test_the_console_is_byte_exact_and_core_gets_clean_text(work: Workspace, sandbox: Sandbox) -> None:
    script = r"printf 'a\377b\000c\n\303'; sleep .2; printf '\251\n\033[31m1%%\r99%%\033[0m\r\nlast'"
    env = sandbox.core.env(operator=True)
    pillion = work.start("run", "--", "sh", "-c", script, env=env, stdout=subprocess.PIPE)
    shown, _ = pillion.process.communicate(timeout=60)
    assert shown == b"a\xffb\x00c\n\xc3\xa9\n\x1b[31m1%\r99%\x1b[0m\r\nlast"
    assert child_lines(sandbox) == ["a\ufffdbc", "é", "99%", "last"]


@pytest.mark.parametrize("console", ["raw", "prefix"])
def test_a_prompt_shows_before_its_line_ends(work: Workspace, console: str) -> None:
    script = 'printf "Password: "; read word; echo "got $word"'
    pillion = work.start(*CAPTURED, "--console", console, "--", "sh", "-c", script, stdin=subprocess.PIPE)
    pillion.prints("Password: ")
    pillion.process.communicate(b"it\n", timeout=60)
    assert "Password: got it\n" in pillion.out


def test_a_masked_value_is_hidden_across_writes_and_colours(work: Workspace, sandbox: Sandbox) -> None:
    script = r"printf 'key: open'; sleep .4; printf '\033[1m-sesame\033[0m!\n'"
    env = sandbox.core.env(operator=True) | {"KEY": "open-sesame"}
    result = work.run(*CAPTURED, "--console", "prefix", "--mask", "KEY", "--", "sh", "-c", script, env=env)
    assert "key: ***!\n" in result.stdout and "open" not in result.stdout
    assert child_lines(sandbox) == ["key: ***!"]
    assert "key: ***!\n" in "".join(path.read_text() for path in work.dir.glob("state/journal/job/*.log"))


def test_lines_of_two_processes_stay_whole_under_aligned_names(work: Workspace) -> None:
    work.write("Procfile", "a: seq 1 30000; sleep 100\nlonger: seq 1 30000; sleep 100\n")
    pillion = work.start("up")
    for column in ("a     ", "longer"):
        pillion.prints(f"{column} | 30000\n")
        numbers = re.findall(rf"^\d\d:\d\d:\d\d {column} \| (\d+)$", pillion.out, re.MULTILINE)
        assert numbers == [str(number) for number in range(1, 30001)]


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_names_are_coloured_on_a_terminal(work: Workspace, env: dict[str, str], coloured: bool) -> None:
    master, slave = pty.openpty()
    with open(master, "rb", buffering=0) as screen, open(slave, "wb") as terminal:
        work.start(*CAPTURED, "--console", "prefix", "--", "echo", "hello", env=env, stdout=terminal)
        line = screen.readline()
    assert b"hello" in line and (b"\x1b[" in line) == coloured


def test_the_json_console(work: Workspace) -> None:
    result = work.run(*CAPTURED, "--console", "json", "--", "sh", "-c", "echo '\"a\"'; echo b >&2")
    entries = [json.loads(line) for line in (result.stdout + result.stderr).splitlines()]
    seen = [(entry.get("process"), entry["source"], entry["message"]) for entry in entries]
    assert ("job", "stdout", '"a"') in seen and ("job", "stderr", "b") in seen


def test_a_blocked_stdout_stops_neither_stderr_nor_beats_nor_term(work: Workspace, sandbox: Sandbox) -> None:
    script = "yes a-line-of-output & until [ -e go ]; do sleep .05; done; echo alive >&2; wait"
    env = sandbox.core.env(interval="100ms")
    pillion = work.start("run", "--", "sh", "-c", script, env=env, stdout=subprocess.PIPE)
    sandbox.core.process(state="running")
    sandbox.core.next_beats(5)
    work.write("go", "")
    until(lambda: "alive" in pillion.err, "stderr")
    assert SANITIZED or peak_memory_mib(pillion.pid) < 48
    flags = re.search(r"flags:\s*(\d+)", Path(f"/proc/{pillion.pid}/fdinfo/1").read_text())
    assert flags and not int(flags[1], 8) & os.O_NONBLOCK
    assert pillion.stop() == 128 + signal.SIGTERM


def test_a_slow_console_loses_nothing(work: Workspace) -> None:
    pillion = work.start(*CAPTURED, "--", "seq", "300000", stdout=subprocess.PIPE, bufsize=0)
    assert pillion.process.stdout
    shown = bytearray()
    while piece := pillion.process.stdout.read(100):
        shown += piece
    assert shown == b"".join(b"%d\n" % number for number in range(1, 300001))
    assert pillion.wait() == 0


def test_a_closed_raw_console_gives_the_child_sigpipe(work: Workspace) -> None:
    pillion = work.start(*CAPTURED, "--", "yes", stdout=subprocess.PIPE)
    assert pillion.process.stdout and pillion.process.stdout.readline() == b"y\n"
    pillion.process.stdout.close()
    assert pillion.wait() == 128 + signal.SIGPIPE


def test_a_closed_prefix_console_leaves_the_child_alone(work: Workspace) -> None:
    pillion = work.start(*CAPTURED, "--console", "prefix", "--", "seq", "200000", stdout=subprocess.PIPE)
    assert pillion.process.stdout
    pillion.process.stdout.close()
    assert pillion.wait() == 0


@pytest.mark.parametrize("size", ["100M", pytest.param("1G", marks=pytest.mark.slow)])
def test_an_endless_line_takes_no_memory(work: Workspace, size: str) -> None:
    script = rf"head -c {size} /dev/zero | tr '\0' x; printf '\nafter\n'; touch done; sleep 100"
    pillion = work.start("run", "--console", "off", "--socket", "socket", "--", "sh", "-c", script)
    until((work.dir / "done").exists, "the end of the line", timeout=110)
    until(lambda: work.run("logs", "--socket", "socket", "-n", "1").stdout.endswith("| after\n"), "after")
    assert SANITIZED or peak_memory_mib(pillion.pid) < 32
