"""Which Pillion a folder means, and whose files are whose."""

import fcntl
import json
import os
import shutil
from pathlib import Path

import pytest
from support.common import PILLION, ROOT, until
from support.pillion import Running, Workspace
from support.sandbox import Sandbox


def within(work: Workspace, folder: str, *args: str, env: dict[str, str] | None = None) -> Running:
    """As a user would, by `cd`."""
    return work.spawn(["sh", "-c", 'cd "$0" && exec "$@"', folder, PILLION, *args], env)


def output_within(work: Workspace, folder: str, *args: str) -> str:
    command = within(work, folder, *args)
    assert command.wait() == 0, command.err
    return command.out


def release(work: Workspace, number: int) -> None:
    work.write(f"shop/{number}/Procfile", "web: cat version; sleep 600")
    work.write(f"shop/{number}/version", f"release {number}\n")
    (work.dir / "shop/next").symlink_to(str(number))
    (work.dir / "shop/next").rename(work.dir / "shop/current")


def test_a_project_is_the_path_that_was_named(work: Workspace, sandbox: Sandbox) -> None:
    release(work, 1)
    pillion = within(work, "shop/current", "up", env=sandbox.core.env())
    pillion.prints("release 1")
    assert "running" in output_within(work, "shop/1", "status")
    assert within(work, "shop/1", "up").wait() == 125

    release(work, 2)
    assert output_within(work, "shop/current", "restart", "web") == "web is running\n"
    pillion.prints("release 2")
    pillion.stop()
    release(work, 3)
    again = within(work, "shop/current", "up", env=sandbox.core.env())
    again.prints("release 3")
    again.stop()
    assert output_within(work, "shop/current", "logs").count("| release") == 3
    assert {beat.body["workerName"] for beat in sandbox.core.beats()} == {f"current@{os.uname().nodename}"}


def test_two_projects_whose_folders_have_one_name_never_mix(work: Workspace, sandbox: Sandbox) -> None:
    for name in "shop", "blog":
        work.write(f"{name}/app/Procfile", f"web: echo the {name}; sleep 600")
    both = {name: within(work, f"{name}/app", "up", env=sandbox.core.env()) for name in ("shop", "blog")}
    until(lambda: len({beat.body["workerName"] for beat in sandbox.core.beats()}) == 2, "two workers")
    for name, pillion in both.items():
        pillion.prints(f"the {name}")
        assert pillion.stop() == 0
        lines = output_within(work, f"{name}/app", "logs")
        assert f"the {name}" in lines and lines.count("| the ") == 1
    work.write("third/app/Procfile", "web: true")
    assert within(work, "third/app", "logs").wait() == 1


def test_a_linked_project_keeps_the_state_that_is_under_its_real_folders_name(work: Workspace) -> None:
    release(work, 1)
    state = Path(work.env["HOME"], f".local/state/pillion/1@{os.uname().nodename}")
    shutil.copytree(ROOT / "tests/fixtures/state-v1", state)
    within(work, "shop/current", "up").prints("release 1")
    release(work, 2)
    assert "also owed" in output_within(work, "shop/current", "logs", "web")


def test_an_up_that_is_refused_takes_no_name(work: Workspace) -> None:
    state = Path(work.env["HOME"], f".local/state/pillion/app@{os.uname().nodename}")
    shutil.copytree(ROOT / "tests/fixtures/state-v1", state)
    for name in "shop", "blog":
        work.write(f"{name}/app/Procfile", "web: echo up; sleep 600")
    with (state / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert within(work, "blog/app", "up").wait() == 125
    within(work, "shop/app", "up").prints("| up")
    assert "also owed" in output_within(work, "shop/app", "logs", "web")


APPS_FILES = {"state.json": '{"mine": 1}', "lock": "7", "format": "json", "journal/2027": "dear diary"}


@pytest.mark.parametrize("flags", [(), ("--state-dir", "unit")])
def test_the_programs_own_files_in_a_units_state_directory_are_left_alone(
    work: Workspace, sandbox: Sandbox, flags: tuple[str, ...]
) -> None:
    for name, text in APPS_FILES.items():
        work.write(f"unit/{name}", text)
    env = sandbox.core.env() | {"STATE_DIRECTORY": str(work.dir / "unit")}
    done = work.run("run", *flags, "--", "printenv", "STATE_DIRECTORY", env=env)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{work.dir}/unit\n", "")
    assert {name: work.read(f"unit/{name}") for name in APPS_FILES} == APPS_FILES
    assert sorted(os.listdir(work.dir / "unit")) == [".pillion", "format", "journal", "lock", "state.json"]
    assert f"{work.dir}/unit" in work.run("logs", "--state-dir", "unit").stdout


def test_a_state_directory_with_another_programs_state_in_it_is_shared(
    work: Workspace, sandbox: Sandbox
) -> None:
    work.write("state.json", "mine")
    assert work.run("run", "--state-dir", ".", "--", "true", env=sandbox.core.env()).returncode == 0
    assert sorted(os.listdir(work.dir)) == [".pillion", "state.json"] and work.read("state.json") == "mine"


def files_in(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "moved_already", [[], ["journal/web"], ["journal/web", "journal/stopped", "state.json"]]
)
def test_pillions_files_in_a_units_directory_move_into_its_own_folder(
    work: Workspace, moved_already: list[str]
) -> None:
    fixture, unit = ROOT / "tests/fixtures/state-v1", work.dir / "unit"
    shutil.copytree(fixture, unit)
    work.write("unit/app.db", "mine")
    for name in moved_already:
        os.renames(unit / name, unit / ".pillion" / name)
    env = {"STATE_DIRECTORY": str(unit)}
    with (unit / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another Pillion" in work.run("run", "--", "true", env=env).stderr
    if not moved_already:
        assert work.run("logs", env=env).stdout == work.run("logs", "--state-dir=unit").stdout != ""
    assert work.run("run", "--", "true", env=env).stderr == ""
    assert sorted(os.listdir(unit)) == [".pillion", "app.db"]
    before, after = files_in(fixture), files_in(unit / ".pillion")
    # These two are in the present format by now.
    assert before.pop(Path("format")) == b"1\n" and after[Path("format")] == b"2\n"
    saved = json.loads(after[Path("state.json")])["processes"]
    for name, text in json.loads(before.pop(Path("state.json")))["processes"].items():
        assert saved[name]["core"] == json.loads(text)
    assert before.items() <= after.items()


@pytest.mark.parametrize("name", ["nightly backup", "100%", "a&name=b#c?", "-x", "é,;'\"", "+" * 128])
def test_every_legal_name_works_in_every_command(work: Workspace, name: str) -> None:
    names = [name, "nightly+backup"]
    command = "command = \"trap 'echo heard' HUP; echo up; while :; do sleep 0.05; done\"\nready = 'true'\n"
    pillion = work.up("".join(f"[process.{json.dumps(each)}]\n{command}" for each in names))
    other = work.process(names[1], ready=True)["pid"]
    assert work.run("stop", "--", name).stdout == f"{name} stopped\n"
    for verb in "start", "restart":
        assert work.run(verb, "--", name).stdout == f"{name} is running\n"
    assert work.run("signal", "--", name, "HUP").returncode == 0
    until(lambda: "heard" in work.run("logs", "--", name).stdout, "the line")
    assert work.process(names[1])["pid"] == other
    assert pillion.stop() == 0 and "warning" not in pillion.err
    assert "heard" in work.run("logs", "--", name).stdout
