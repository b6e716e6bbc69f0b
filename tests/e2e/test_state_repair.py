"""Pillion's files are removed or replaced while it runs."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.common import PILLION, alive, proc_status, until
from support.pillion import Running, Workspace
from support.sandbox import Sandbox

REPAIRED = "Pillion has made its own again"
PROJECT = """
state_dir = "state"
[process.web]
command = "echo before; until [ -e go ]; do sleep .05; done; echo after; exec sleep 600"
"""


def answers(work: Workspace) -> None:
    until(lambda: work.run("status").returncode == 0, "an answer")


def begin(work: Workspace, env: dict[str, str] | None = None) -> Running:
    pillion = work.up(PROJECT, env=env)
    until(lambda: any("before" in path.read_text() for path in work.dir.glob("state/journal/web/*.log")))
    return pillion


def remove(path: Path) -> None:
    """At a stroke, so that no repair can come in between."""
    shutil.rmtree(path.rename(path.with_name("removed")))


def test_a_deleted_state_directory_is_made_again(work: Workspace, sandbox: Sandbox) -> None:
    pillion = begin(work, sandbox.core.env(operator=True))
    sandbox.core.has_line("before")
    pid = work.process("web")["pid"]
    follower = work.start("logs", "-f")
    follower.prints("before")

    remove(work.dir / "state")
    pillion.prints(REPAIRED)
    until(lambda: "web" in json.loads(work.read("state/state.json") or "{}").get("processes", {}), "memos")
    assert work.read("state/format") == "2\n"
    assert work.process("web")["pid"] == pid
    work.write("go", "")
    follower.prints("after")
    sandbox.core.has_line("after")

    assert pillion.stop() == 0
    assert pillion.err.count(REPAIRED) == 1
    assert not (work.dir / "state/pillion.sock").exists()
    shown = work.run("logs").stdout
    assert "before" not in shown and shown.index("[pillion] dropped") < shown.index("| after")


def test_the_deleted_lines_of_a_silent_process_are_counted(work: Workspace) -> None:
    pillion = begin(work)
    remove(work.dir / "state")
    until(lambda: list(work.dir.glob("state/journal/web/*.end")), "the marker")
    pillion.kill()
    assert work.run("logs").stdout.endswith("web | [pillion] dropped 1 line that could not be kept\n")


@pytest.mark.parametrize(
    "pattern",
    [
        "project/state/pillion.sock",
        "project/state/lock",
        "project/state/format",
        ".local/state/pillion/.running/*",
        ".local/state/pillion/.projects/*",
    ],
)
def test_each_removed_file_is_made_again(work: Workspace, pattern: str) -> None:
    pillion = begin(work)
    (path,) = work.dir.parent.glob(pattern)
    for _ in range(2):
        path.unlink()
        until(lambda: os.path.lexists(path), "the file")
    pillion.prints(REPAIRED)
    answers(work)


def test_a_second_pillion_is_refused_even_before_the_repair(work: Workspace) -> None:
    pillion = begin(work)
    pillion.signal(signal.SIGSTOP)
    until(lambda: proc_status(pillion.pid)["State"].startswith("T"), "the stop")
    remove(work.dir / "state")
    second = work.run("up")
    pillion.signal(signal.SIGCONT)
    assert second.returncode != 0 and "another Pillion is using" in second.stderr
    pillion.prints(REPAIRED)
    with (work.dir / "state/lock").open() as lock, pytest.raises(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_directory_that_another_has_locked_is_left_alone_until_it_is_free(work: Workspace) -> None:
    pillion = begin(work)
    with work.write("other/lock", "").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        pillion.signal(signal.SIGSTOP)
        until(lambda: proc_status(pillion.pid)["State"].startswith("T"), "the stop")
        remove(work.dir / "state")
        (work.dir / "other").rename(work.dir / "state")
        pillion.signal(signal.SIGCONT)
        work.write("go", "")
        pillion.prints("cannot write the journal: another Pillion")
        pillion.prints("cannot restore")
        assert os.listdir(work.dir / "state") == ["lock"]
    answers(work)
    until(lambda: "| after" in work.run("logs").stdout, "the line")
    assert pillion.err.count("cannot restore") == 1


def test_survivors_are_found_after_a_repair_but_not_through_a_copy(work: Workspace) -> None:
    daemon = "setsid sh -c 'echo $$ >pid; exec sleep 600' & wait"
    first = work.start("run", "--state-dir", "state", "--", "sh", "-c", daemon)
    survivor = work.pid_in("pid")
    try:
        remove(work.dir / "state")
        first.prints(REPAIRED)
        until((work.dir / "state/state.json").exists, "the state to be written again")
        in_flux = shutil.ignore_patterns("*.sock", "*.new", "journal")
        shutil.copytree(work.dir / "state", work.dir / "copy", ignore=in_flux)
        assert work.run("run", "--state-dir", "copy", "--", "true").stderr == ""
        first.kill()
        assert alive(survivor)
        assert "left running" in work.run("run", "--state-dir", "state", "--", "true").stderr
        assert not alive(survivor)
    finally:
        if alive(survivor):
            os.kill(survivor, signal.SIGKILL)


def test_without_inotify_a_command_brings_the_repair(work: Workspace) -> None:
    script = 'echo 0 >/proc/sys/user/max_inotify_instances && exec "$@"'
    limited = ["unshare", "-r", "sh", "-c", script, "sh"]
    if subprocess.run([*limited, "true"], capture_output=True).returncode != 0:
        pytest.skip("cannot limit inotify in a private namespace")
    work.write("pillion.toml", PROJECT)
    pillion = work.spawn([*limited, PILLION, "up"])
    pillion.prints("it will notice only at its next write or command")
    (work.dir / "state/pillion.sock").unlink()
    answers(work)
    pillion.prints(REPAIRED)


@pytest.mark.parametrize("name", ["state.json", "state.json.changes"])
def test_orders_outlast_the_removal_of_one_file(work: Workspace, name: str) -> None:
    pillion = begin(work)
    assert work.run("stop", "web").returncode == 0
    (work.dir / "state" / name).unlink()
    assert work.run("start", "web").returncode == 0
    assert work.run("stop", "web").returncode == 0
    pillion.kill()
    work.start("up").prints("web stays idle")


def test_a_removed_state_json_is_written_again_unasked(work: Workspace) -> None:
    begin(work)
    assert work.run("restart", "web").returncode == 0
    assert work.run("stop", "web").returncode == 0
    (work.dir / "state/state.json").unlink()
    until(lambda: '"stop"' in work.read("state/state.json"))


def test_a_damaged_format_file_is_called_that(work: Workspace) -> None:
    work.write("state/format", "")
    assert "damaged file `format`" in work.run("run", "--state-dir", "state", "--", "true").stderr
