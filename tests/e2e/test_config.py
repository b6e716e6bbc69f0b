"""Settings, files and the command line, as a user meets them."""

import subprocess
import tomllib
from typing import Any

import pytest
from support.config import WEB, refusal
from support.pillion import Workspace

PINBOARD = {"PINBOARD_URL": "http://127.0.0.1:1", "PINBOARD_WORKER_TOKEN": "hunter2"}


def plan(work: Workspace, *args: str, env: dict[str, str] | None = None) -> dict[str, Any]:
    result = work.run("check", *args, env=env)
    assert result.returncode == 0, result.stderr
    assert "hunter2" not in result.stdout
    return tomllib.loads(result.stdout)


def test_flag_beats_variable_beats_file(work: Workspace) -> None:
    work.write("pillion.toml", 'console = "json"\n' + WEB)
    assert plan(work, env={"PILLION_CONSOLE": ""})["console"] == "json"
    assert plan(work, env={"PILLION_CONSOLE": "off"})["console"] == "off"
    assert plan(work, "--console", "raw", env={"PILLION_CONSOLE": "off"})["console"] == "raw"


def test_paths_are_relative_to_the_file(work: Workspace) -> None:
    work.write("app/pillion.toml", '\ufeffstate_dir = "state"\r\n' + WEB + 'env_file = "vars"\r\n')
    work.write("app/vars", "KEY=hunter2")
    shown = plan(work, "app/pillion.toml")
    assert shown["socket"] == str(work.dir / "app/state/pillion.sock")
    assert shown["process"]["web"]["dir"] == str(work.dir / "app")
    assert shown["process"]["web"]["env"] == {"KEY": "(hidden)"}


def test_every_problem_is_listed_with_its_line_key_and_cure(work: Workspace) -> None:
    work.write("pillion.toml", WEB + 'restrat = "always"\nstop_timeout = 5\nafter = ["wbe"]\n')
    first, second, third = refusal(work, "up").splitlines()
    assert "pillion.toml:3: process.web.restrat" in first and "did you mean restart?" in first
    assert "pillion.toml:4: process.web.stop_timeout" in second and "5s" in second
    assert "pillion.toml:5: process.web.after" in third and "did you mean web?" in third


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "has no process"),
        ('[core]\ntoken = "hunter2"\n' + WEB, "SYNAPSYS_CORE_TOKEN"),
        ("[core]\ntoken = hunter2\n", "pillion.toml:2: core.token"),
        ('[core]\nurl = "http://me:hunter2@127.0.0.1"\n' + WEB, "password"),
        ('[core]\nurl = "http://127.0.0.1:1"\n' + WEB, "needs a worker token"),
        ('[core]\nurl = "http://127.0.0.1:1"\ntoken_file = "gone"\n' + WEB, "No such file"),
        ("é = 1", "not valid TOML"),
        ("console\u00a0= 1", "no-break space"),
        ("console = \u201craw\u201d", "curly quotes"),
        ("[[=", "not valid TOML"),
        pytest.param("a" + ".a" * 100_000 + " = 1", "limit of 16", id="deep key"),
        pytest.param("a = " + "[" * 100_000, "nested", id="deep array"),
        pytest.param("#" * (5 << 20), "limit of 4 MiB", id="large"),
        (WEB + 'after = "web"', "web -> web"),
        (WEB + 'ready = { tcp = ":1", notify = true }', "exactly one"),
        (WEB + 'stop_signal = "STOP"', "ends no program"),
        (
            WEB + 'after = "job"\n[process.job]\ncommand = "true"\ntype = "progressive"\nrestart = "always"',
            "never end",
        ),
        (WEB + 'ready = "http://localhost:$PORT"', "$PORT has no value"),
        (WEB + 'stop_command = "x"\nstop_url = "http://localhost"', "keep one"),
        (WEB + 'namespaces = ["/a/b"]', "one path segment"),
        (WEB + 'namespaces = "/a"\ninstances = "per-id"\nport = 80', "port of its own"),
        (WEB + 'namespaces = "/a"\n[process.b]\ncommand = "x"\nnamespaces = "/a"', "serves /a too"),
        (WEB + 'namespaces = "/a"\n[pinboard]\nenv = "x"', "only with a hostname"),
        (WEB + 'namespaces = "/a"\n[pinboard]\nhostname = "h"\nenvs = { "/b" = "x" }', "must be a namespace"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(work: Workspace, text: str, cause: str) -> None:
    work.write("pillion.toml", text)
    assert cause in refusal(work, "check", env=PINBOARD)


def test_a_cycle_through_ten_thousand_processes_is_named(work: Workspace) -> None:
    chain = (f'[process.p{n}]\ncommand = "x"\nafter = "p{(n + 1) % 10_000}"\n' for n in range(10_000))
    work.write("pillion.toml", "".join(chain))
    assert "p0 -> p1 -> " in refusal(work, "check")


def test_a_procfile_gets_ports_and_its_dotenv_but_no_secret(work: Workspace) -> None:
    work.write(
        "Procfile",
        'web: echo "a:$PORT:$A:$PINBOARD_WORKER_TOKEN:$(cat done)."\r\n  # note\r\nrelease: echo 1 >>done',
    )
    work.write(".env", "PORT=3000\nA=p#w\nPINBOARD_WORKER_TOKEN=hunter2\nPILLION_CONSOLE=raw\n")
    shown = plan(work)
    assert (shown["console"], shown["process"]["release"]["port"]) == ("raw", 3100)
    work.start("up").prints("a:3000:p#w::1.")


def test_a_bad_setting_in_a_dotenv_is_not_quoted(work: Workspace) -> None:
    work.write("Procfile", "web: true")
    work.write(".env", "\nSYNAPSYS_HEARTBEAT_INTERVAL=hunter2")
    assert ".env:2: SYNAPSYS_HEARTBEAT_INTERVAL" in refusal(work, "check")


@pytest.mark.parametrize(
    "words, cause",
    [
        ("run", "COMMAND"),
        ("stauts", "status"),
        ("run --stop-timout 5s -- true", "--stop-timeout"),
        ("run --core-token=hunter2 -- true", "--core-token-file"),
        ("run --timeout 5 -- true", "unit"),
        ("run --name --pty -- true", "--name needs a value"),
        ("run --pty true -- false", "=true"),
        ("run --namespace /a --instances per-id -- true", "PINBOARD_URL"),
        ("shim -- true", "--link"),
        ("up", "no pillion.toml or Procfile"),
    ],
)
def test_a_wrong_command_line_gets_one_message(work: Workspace, words: str, cause: str) -> None:
    [message] = refusal(work, *words.split()).splitlines()
    assert cause in message


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_words_after_the_command_are_its_own(work: Workspace, separator: list[str]) -> None:
    words = ["--help", "$PORT", "[a,b]", "--", "", "--name"]
    result = work.run("run", "--port", "80", *separator, "printf", "%s\n", *words)
    assert result.stdout.splitlines() == words


def test_install_leaves_one_program_that_anybody_can_run(work: Workspace) -> None:
    assert work.run("install", "bin", umask=0o077).returncode == 0
    [copy] = (work.dir / "bin").iterdir()
    assert copy.stat().st_mode & 0o777 == 0o755
    assert subprocess.check_output([copy, "--version"], text=True) == work.run("--version").stdout
