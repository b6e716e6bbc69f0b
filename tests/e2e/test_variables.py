"""The variables that a child gets from `env`, `--env` and .env files."""

import json
import resource

import pytest
from support.config import WEB, refusal
from support.pillion import Workspace

SHOW = '[process.show]\ncommand = ["cp", "/proc/self/environ", "seen"]\nessential = true\n'
TOKEN = {"SYNAPSYS_CORE_TOKEN": "hunter2"}


def seen(work: Workspace, settings: str, env: dict[str, str] | None = None) -> tuple[dict[str, str], str]:
    """The variables of a child with these settings, and what Pillion said."""
    work.write("pillion.toml", SHOW + settings)
    result = work.run("up", env=env)
    assert result.returncode == 0, result.stderr
    return dict(entry.split("=", 1) for entry in work.read("seen").split("\0")[:-1]), result.stderr


def test_env_is_expanded_against_its_keys_its_files_and_the_environment(work: Workspace) -> None:
    work.write("vars", "DB=from-file\nLEVEL=file")
    variables, _ = seen(
        work,
        """port = 8123
        env_file = "vars"
        [process.show.env]
        PATH = "/opt/app/bin:${PATH}"
        ADDRESS = "${HOST}:${PORT}/${DB}"
        HOST = "${UNSET:-localhost}"
        LEVEL = "${LEVEL}+env"
        PLAIN = "$${DB} $DB $$"
        """,
        {"DB": "outer"},
    )
    assert variables["PATH"] == "/opt/app/bin:" + work.env["PATH"]
    assert variables["ADDRESS"] == "localhost:8123/from-file"
    assert variables["LEVEL"] == "file+env"
    assert variables["PLAIN"] == "${DB} $DB $$"


def test_the_env_flag_is_taken_as_it_stands(work: Workspace) -> None:
    assert work.run("run", "--env", "A=${HOME}$${B}", "--", "printenv", "A").stdout == "${HOME}$${B}\n"


def test_each_bad_reference_is_named_at_its_own_line(work: Workspace) -> None:
    work.write(
        "pillion.toml",
        WEB + '[process.web.env]\nZ = "hunter2${GONE}"\nA = "hunter2${"\nB = "${PORT}"\nC = "${Z}"',
    )
    first, second, third = refusal(work, "up").splitlines()
    assert "pillion.toml:4: process.web.env.Z: GONE is not set" in first
    assert "pillion.toml:5: process.web.env.A" in second and "$${" in second
    assert "pillion.toml:6: process.web.env.B" in third and "set port" in third


def test_a_dotenv_written_for_another_tool_reaches_the_child(work: Workspace) -> None:
    lines = [
        "A=${B-x}${HOME:+y}${B:-${C}}",
        "2FA_KEY=1",
        "app.name=x",
        "C",
        'JSON="{"a":1}"',
        r"QUOTE='hunter2\'s'",
        r"DOLLAR=hunter2\$C",
        "LINES=`hunter2\nb`",
    ]
    work.write("vars", "\n".join(lines))
    variables, said = seen(work, 'env_file = "vars"', {"C": "c"})
    expected = {"A": "xyc", "2FA_KEY": "1", "app.name": "x", "C": "c", "JSON": '{"a":1}'}
    expected |= {"QUOTE": r"hunter2\'s", "DOLLAR": r"hunter2\$C", "LINES": "hunter2\nb"}
    assert expected.items() <= variables.items()
    assert [line for line in range(1, 10) if f"vars:{line}: " in said] == [6, 7, 8]
    assert "hunter2" not in said


@pytest.mark.parametrize(
    "dotenv, env",
    [
        ("", "${SYNAPSYS_CORE_TOKEN}"),
        ("", "${UNSET:-Bearer ${SYNAPSYS_CORE_TOKEN}}"),
        ("B=$SYNAPSYS_CORE_TOKEN", ""),
        ("A=${SYNAPSYS_CORE_TOKEN}", "${A}"),
        ("SYNAPSYS_CORE_TOKEN=hunter2\nB=${SYNAPSYS_CORE_TOKEN}", ""),
        ("SYNAPSYS_CORE_TOKEN=x${SYNAPSYS_CORE_TOKEN}", ""),
    ],
)
def test_no_reference_hands_over_pillions_token(work: Workspace, dotenv: str, env: str) -> None:
    work.write("vars", dotenv)
    work.write("pillion.toml", WEB + f'env_file = "vars"\nenv = {{ A = {json.dumps(env)} }}')
    assert "Pillion's own SYNAPSYS_CORE_TOKEN" in refusal(work, "up", env=TOKEN)


def test_a_procfiles_dotenv_cannot_copy_the_token_that_it_sets(work: Workspace) -> None:
    work.write("Procfile", "a: true\nb: true")
    work.write(".env", "PINBOARD_WORKER_TOKEN=hunter2\nURL=https://${PINBOARD_WORKER_TOKEN}@host")
    [message] = refusal(work, "up").splitlines()
    assert ".env:2: URL: would give Pillion's own PINBOARD_WORKER_TOKEN" in message


@pytest.mark.parametrize("line", ["SYNAPSYS_CORE_TOKEN", "SYNAPSYS_CORE_TOKEN=${SYNAPSYS_CORE_TOKEN:-dev}"])
def test_a_dotenv_that_only_names_the_token_keeps_it_from_the_child(work: Workspace, line: str) -> None:
    work.write("vars", line)
    variables, _ = seen(work, 'env_file = "vars"\nenv = { HAS = "${SYNAPSYS_CORE_TOKEN:+yes}" }', TOKEN)
    assert variables["HAS"] == "yes" and "hunter2" not in str(variables)


def test_a_token_that_is_the_childs_own_may_be_referred_to(work: Workspace) -> None:
    work.write("vars", "SYNAPSYS_CORE_TOKEN=childs\nA=${SYNAPSYS_CORE_TOKEN}")
    variables, _ = seen(work, 'env_file = "vars"\nenv = { B = "${SYNAPSYS_CORE_TOKEN}" }', TOKEN)
    assert (variables["A"], variables["B"]) == ("childs", "childs")


def test_the_longest_variable_that_linux_passes_is_accepted(work: Workspace) -> None:
    value = "x" * (32 * resource.getpagesize() - len("A=\0"))
    assert seen(work, f'env = {{ A = "{value}" }}')[0]["A"] == value
    work.write("pillion.toml", WEB + f'env = {{ A = "{value}x" }}')
    assert "process.web.env.A: is" in refusal(work, "up")


def test_a_reload_repeats_the_warnings_and_refuses_a_bad_reference(work: Workspace) -> None:
    sleeper = '[process.a]\ncommand = ["sleep", "600"]\nenv_file = "vars"\n'
    work.write("vars", "")
    pillion = work.up(sleeper)
    work.process("a", state="running")
    work.write("vars", "A=a$$b")
    assert work.run("reload").returncode == 0
    pillion.prints("vars:1: $$")
    pid = work.process("a", state="running")["pid"]
    work.write("pillion.toml", sleeper + 'env = { B = "${GONE}" }')
    refused = work.run("reload")
    assert refused.returncode != 0 and "GONE is not set" in refused.stderr
    assert work.process("a", state="running")["pid"] == pid
