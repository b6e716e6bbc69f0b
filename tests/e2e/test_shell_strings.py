"""Commands that are strings: the shell goes where it can, and signals reach the right programs where it stays."""

import json
import random
import subprocess
from pathlib import Path

import pytest
from support.common import until
from support.pillion import Workspace

POOL = """#!/usr/bin/python3
import os, signal, time
def note(text): os.write(os.open("events", os.O_WRONLY | os.O_CREAT | os.O_APPEND), text.encode() + b"\\n")
signals = {signal.SIGTERM, signal.SIGHUP, signal.SIGWINCH, signal.SIGINT}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
for number in signals: signal.signal(number, print)
if os.fork() == 0:
    note("up")
    while not os.path.exists("release"):
        if heard := signal.sigtimedwait(signals, 0.02): note(f"worker {heard.si_signo}")
    os._exit(0)
while (number := signal.sigwait(signals)) == signal.SIGHUP: note("master HUP")
note("master stops")
os.wait()
if signal.sigpending() & {signal.SIGTERM}: note("master asked twice")
print("last line", flush=True)
"""


def start_pool(work: Workspace, command: str, more: str = "") -> None:
    work.write("pool", POOL).chmod(0o755)
    work.write("wrapper", "#!/bin/bash\n./pool\necho went on\n").chmod(0o755)
    work.write("pillion.toml", f"[process.w]\ncommand = {json.dumps(command)}\n{more}")
    work.start("up")
    until(lambda: work.read("events"), "the worker")


def stop_pool(work: Workspace) -> str:
    """Gives its lines."""
    stop = work.start("stop", "w")
    until(lambda: "master stops" in work.read("events"), "the master's signal")
    work.write("release", "")
    assert (stop.wait(), stop.out) == (0, "w stopped\n")
    return work.run("logs", "w").stdout


@pytest.mark.parametrize("command", ["./pool", "X=1 ./pool $PORT", "cd . && ./pool", "true; ./pool 2>&1"])
def test_no_shell_remains_before_a_last_program(work: Workspace, command: str) -> None:
    start_pool(work, command)
    assert Path(f"/proc/{work.process('w')['pid']}/comm").read_text() == "pool\n"
    assert "stopped: exited with status 0" in stop_pool(work)


@pytest.mark.parametrize(
    "command",
    [
        "exec ./pool",
        "./pool | cat",
        "./pool 2>&1 | while read -r line; do sleep 0.2; echo $line; done | cat",
        "sleep 600 | ./pool",
        "echo key | ./pool",
        "./pool; echo went on",
        "while :; do ./pool; done",
        "(./pool)",
        "./pool & wait",
        "trap 'echo bye' TERM; ./pool",
        "trap 'kill $p; wait' TERM; ./pool & p=$!; wait",
        "trap 'kill $p; sleep 0.2' TERM; ./pool & p=$!; wait",
        "trap 'echo bye' TERM; echo please wait; ./pool",
        "bash -c 'trap : EXIT; ./pool; :'",
        "./pool | { cat >kept; sleep 2.5; cat kept; }",
        "sh -c ./pool",
        "bash -c 'exec ./pool > >(sleep 0.5; cat)'",
        "./wrapper",
    ],
)
def test_a_stop_reaches_the_program_and_not_its_worker(work: Workspace, command: str) -> None:
    start_pool(work, command)
    lines = stop_pool(work)
    assert work.read("events") == "up\nmaster stops\n"
    assert "last line" in lines and "went on" not in lines


def test_a_program_that_a_trap_did_not_tell_gets_the_signal_in_the_end(work: Workspace) -> None:
    start_pool(work, "trap exit TERM; ./pool & wait", 'stop_timeout = "4s"')
    assert "last line" in stop_pool(work)


@pytest.mark.parametrize(
    "command, name",
    [("while :; do ./pool; done", "WINCH"), ("while :; do ./pool; done", "INT"), ("./wrapper", "WINCH")],
)
def test_a_stop_signal_that_does_not_kill_a_shell_still_ends_its_script(
    work: Workspace, command: str, name: str
) -> None:
    start_pool(work, command, f'stop_signal = "{name}"')
    lines = stop_pool(work)
    assert "last line" in lines and "went on" not in lines
    assert work.read("events") == "up\nmaster stops\n"


@pytest.mark.parametrize("command", ["./pool", "./pool | cat", "sleep 600 | ./pool", "./wrapper; :"])
def test_a_signal_reaches_the_program_alone(work: Workspace, command: str) -> None:
    start_pool(work, command)
    work.run("signal", "w", "HUP")
    until(lambda: "HUP" in work.read("events"), "the signal")
    assert work.process("w", state="running")["restarts"] == 0
    assert "last line" in stop_pool(work)
    assert work.read("events") == "up\nmaster HUP\nmaster stops\n"


@pytest.mark.parametrize("command", ["printenv app.name 2FA", "printenv app.name | cat; exec printenv 2FA"])
def test_a_variable_whose_name_is_no_identifier_gets_past_the_shell(work: Workspace, command: str) -> None:
    env = '{ "app.name" = "a \'b\' $c", 2FA = "\\\\n" }'
    work.write("pillion.toml", f'[process.w]\ncommand = "{command}"\nessential = true\nenv = {env}')
    assert work.run("up", "--console", "raw").stdout == "a 'b' $c\n\\n\n"


def random_script(choose: random.Random) -> str:
    commands = [
        *[
            "./show a 'b c'",
            "./show $V \"$V\" $(echo 'x;y') ${U:-d}",
            "V=new ./show $V",
            "$SHOW z",
            "./show *.txt",
        ],
        *["./show 2>&1", "2>/dev/null ./show", "./missing", "/bin/false", "PATH=. show", "./show \\\n  x"],
        *[
            "echo 'a\\nb'",
            "$SAY 'a\\nb'",
            "cd .",
            "V=set",
            "export W=1",
            "false",
            "exit 3",
            "! ./show",
            "set -e",
        ],
        *[
            "trap 'echo bye' EXIT",
            ". ./sourced",
            "show() { echo function; }",
            "show",
            "SHOW=echo",
            "(./show)",
        ],
        *["if ./show; then ./show; fi", "for i in 1 2; do ./show $i; done", "{ ./show; }", "eval ./show"],
    ]
    commands += ["setsid sh -c 'sleep 0.01; echo apart; exit 4'", "perl -e 'print setpgrp'"]
    script = choose.choice(commands)
    for _ in range(choose.randrange(3)):
        script += choose.choice(["; ", " && ", " || ", "\n", " # ; x\n", " &&\n"]) + choose.choice(commands)
    return script + choose.choice(["", "", ";", "\n", " # && x", " | cat"])


def test_any_string_means_what_it_means_to_the_shell(work: Workspace) -> None:
    work.write("show", '#!/bin/sh\nprintf "[%s]" "$@" "$V" "$W"; echo').chmod(0o755)
    work.write("sourced", "trap 'echo sourced' EXIT")
    work.write("one.txt", "")
    env = {"V": "v w", "SHOW": "./show y", "SAY": "echo"}
    choose = random.Random(1)
    for script in (random_script(choose) for _ in range(300)):
        work.write(
            "pillion.toml",
            f'[process.w]\ncommand = {json.dumps(script)}\ntype = "progressive"\nessential = true',
        )
        ours = work.run("up", "--console", "raw", "--state-dir", "none", env=env)
        theirs = subprocess.run(
            ["/bin/sh", "-c", script], cwd=work.dir, env=work.env | env, capture_output=True, text=True
        )
        assert (script, ours.returncode, ours.stdout) == (script, theirs.returncode, theirs.stdout)
