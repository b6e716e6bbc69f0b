"""What `pillion check` finds beyond bad keys, and what `up`, `run` and `doctor` make of the same."""

import os
import resource
import tomllib

import pytest
from support.config import WEB, refusal
from support.pillion import Workspace

A = "[process.a]\n"
TRUE = A + 'command = "true"\n'
TOO_LONG = "hunter2" * (5 * resource.getpagesize())


def warnings(work: Workspace) -> list[str]:
    result = work.run("check")
    assert result.returncode == 0, result.stderr
    assert tomllib.loads(result.stdout)["process"]
    return result.stderr.splitlines()


@pytest.fixture
def scripts(work: Workspace) -> None:
    for name, text in {
        "good": "#!/bin/sh\n",
        "bare": "true\n",
        "bin/tool": "#!/usr/bin/env sh\n",
        "crlf": "#!/bin/sh\r\n",
        "env-crlf": "#!/usr/bin/env sh\r\n",
        "orphan": "#!/opt/gone/sh -e\n",
        "env-orphan": "#!/usr/bin/env gone\n",
    }.items():
        work.write(name, text).chmod(0o755)
    work.write("plain", "#!/bin/sh\n")
    os.mkfifo(work.dir / "fifo", 0o755)


MISSING = [
    (A + 'command = ["gone"]', "2: process.a.command: gone was not found in PATH"),
    (A + 'command = "A=1 exec ./gone --port $PORT"', "2: process.a.command: ./gone was not found"),
    (A + 'command = "good"', "write ./good"),
    (A + 'command = ["login --password hunter2"]', "an item of its own"),
    (A + 'command = ["cat"]\nenv = { PATH = "bin" }', "cat was not found in PATH"),
    (A + 'command = "./good"\ndir = "bin"', "./good was not found"),
    (A + 'command = "./plain"', "chmod +x"),
    (A + 'command = "./bin"', "is not a file"),
    (A + 'command = "./fifo"', "is not a file"),
    (A + 'command = "./crlf"', "ends in CR"),
    (A + 'command = "./env-crlf"', "ends in CR"),
    (A + 'command = "./orphan"', "the interpreter /opt/gone/sh"),
    (A + 'command = "./env-orphan"', "the interpreter gone"),
    (A + 'command = "./good"\ndir = "gone"', "3: process.a.dir: "),
    (TRUE + 'dir = "good"', "is not a folder"),
    (TRUE + 'user = "no-such-user"', '3: process.a.user: there is no user "no-such-user"'),
    (TRUE + 'user = "root:no-such-group"', 'no group "no-such-group"'),
    (TRUE + 'ready = "./gone"', "3: process.a.ready: ./gone"),
    (TRUE + 'live = { exec = ["gone"] }', "3: process.a.live.exec: gone"),
    (TRUE + 'stop_command = "gone"', "3: process.a.stop_command: gone"),
    (TRUE + 'evict_command = "gone"', "3: process.a.evict_command: gone"),
]


@pytest.mark.usefixtures("scripts")
@pytest.mark.parametrize("text, cause", MISSING)
def test_what_is_missing_is_an_error_unless_an_earlier_process_may_make_it(
    work: Workspace, text: str, cause: str
) -> None:
    work.write("pillion.toml", text)
    [error] = refusal(work, "check").splitlines()
    assert cause in error
    work.write("pillion.toml", text + '\nafter = "web"\n' + WEB)
    [warning] = warnings(work)
    assert cause in warning and "unless web" in warning


@pytest.mark.usefixtures("scripts")
@pytest.mark.parametrize(
    "text",
    [
        A + 'command = "./good && ./bare"',
        A + 'command = ["tool"]\nenv = { PATH = "bin:${PATH}" }',
        A + 'command = "./tool"\ndir = "bin"\nuser = "12345:12345"',
        A + 'command = "cd bin && ./tool"',
        A + 'command = "$SERVER"',
        A + "command = \"echo 'a\u00a0b \u201cc\u201d'\"",
    ],
)
def test_what_can_run_passes_in_silence(work: Workspace, text: str) -> None:
    work.write("pillion.toml", text)
    assert warnings(work) == []


def test_a_release_or_an_earlier_program_may_make_a_program(work: Workspace) -> None:
    work.write("Procfile", "release: touch a && ./built\nweb: ./server")
    first, second = warnings(work)
    assert "Procfile:1: release: ./built" in first and "unless touch" in first
    assert "Procfile:2: web: ./server" in second and "unless release" in second


def test_what_is_missing_is_listed_with_the_other_errors(work: Workspace) -> None:
    work.write("pillion.toml", A + 'command = "gone"\nrestrat = "always"\nuser = "no-such-user"')
    assert [line.split(": ")[-2].rpartition(".")[2] for line in refusal(work, "check").splitlines()] == [
        "command",
        "restrat",
        "user",
    ]


def test_only_check_refuses_a_missing_program(work: Workspace) -> None:
    work.up(A + 'command = ["./late"]\n[process.b]\ncommand = ["sleep", "600"]')
    work.process("b", state="running")
    doctor = work.run("doctor")
    assert doctor.returncode == 0 and "./late was not found" in doctor.stdout
    assert work.run("reload").returncode == 0
    assert work.run("run", "--", "./late\u00a0x").returncode == 127


@pytest.mark.parametrize("command", ["check", "up"])
@pytest.mark.parametrize(
    "text, cause",
    [
        (TRUE + "port = 80\n" + WEB + "port = 80", "6: process.web.port: process a has this port too"),
        ('admin_listen = ":9090"\n' + TRUE + "port = 9090", "4: process.a.port: admin_listen has this port"),
        (A + 'command = "sleep\u00a05"', "2: process.a.command: holds a no-break space"),
        (TRUE + 'ready = "test \u201ca\u201d"', "3: process.a.ready: holds curly quotes"),
        pytest.param(TRUE + f'env = {{ BIG = "{TOO_LONG}" }}', "3: process.a.env.BIG: is ", id="variable"),
        pytest.param(A + f'command = ["true", "{TOO_LONG}"]', "2: process.a.command: item 2", id="argument"),
        pytest.param(A + f'command = "true {TOO_LONG}"', "2: process.a.command: is ", id="script"),
    ],
)
def test_what_no_machine_could_run_starts_nothing(
    work: Workspace, command: str, text: str, cause: str
) -> None:
    work.write("pillion.toml", text + '\n[process.other]\ncommand = "touch started"')
    [error] = refusal(work, command).splitlines()
    assert cause in error
    assert not (work.dir / "started").exists()


def test_a_large_variable_of_a_dotenv_is_named_once(work: Workspace) -> None:
    work.write("Procfile", "a: true\nb: true")
    work.write(".env", f"\nBIG={TOO_LONG}")
    [error] = refusal(work, "check").splitlines()
    assert ".env:2: BIG: is " in error


def test_variables_that_are_too_large_together_are_named(work: Workspace) -> None:
    def with_small_stack() -> None:
        resource.setrlimit(resource.RLIMIT_STACK, (4 << 20, 4 << 20))

    def up(count: int) -> tuple[int, str]:
        work.write("vars", "".join(f"V{n}={'x' * 100_000}\n" for n in range(count)))
        result = work.run("up", preexec_fn=with_small_stack)
        return result.returncode, result.stderr

    work.write("pillion.toml", TRUE + 'env_file = "vars"\nessential = true')
    assert up(10)[0] == 0
    status, said = up(11)
    assert status == 78 and "together, and Linux passes 1024 KiB" in said


@pytest.mark.parametrize("setting", ['type = "progressive"', 'start = "on-command"'])
def test_processes_that_may_take_turns_may_share_a_port(work: Workspace, setting: str) -> None:
    work.write("pillion.toml", f"{WEB}port = 80\n{setting}\n{TRUE}port = 80\nessential = true")
    [warning] = warnings(work)
    assert "process web has this port too" in warning
    result = work.run("up")
    assert result.returncode == 0 and "port" not in result.stderr


def test_a_procfile_entry_may_not_use_its_port(work: Workspace) -> None:
    work.write("Procfile", "web: true\nworker: true")
    work.write(".env", "PILLION_ADMIN_LISTEN=:5100")
    [warning] = warnings(work)
    assert "Procfile:2: worker" in warning and "admin_listen" in warning


@pytest.mark.skipif(not os.path.realpath("/bin/sh").endswith("/dash"), reason="only dash drops variables")
def test_a_variable_that_the_shell_would_drop_is_named(work: Workspace) -> None:
    work.write("pillion.toml", A + 'command = "eval true"\nenv = { "app.name" = "x" }\nessential = true')
    [warning] = warnings(work)
    assert "drops app.name" in warning and "array" in warning
    assert warning in work.run("up").stderr


def test_ten_thousand_missing_programs_are_counted(work: Workspace) -> None:
    work.write("pillion.toml", "".join(f'[process.p{n}]\ncommand = "gone{n}"\n' for n in range(10_000)))
    assert refusal(work, "check").endswith("and 9900 more problems\n")
