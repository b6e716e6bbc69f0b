"""Pillion's reading of random files, beside that of Debian's supervisor. PILLION_SEED=N tries one file."""

import importlib
import os
import pwd
import re
import shlex
import signal
import tomllib
from pathlib import Path
from typing import Any

import pytest
from support.common import SANITIZED, until
from support.pillion import Workspace
from support.supervisord_files import Writer

ROUNDS = 8
FILES_PER_ROUND = 5 if SANITIZED else 30

REPORT = """#!/bin/sh
{ printf '%s\\0' "$(pwd -P)" $# "$@"; cat /proc/$$/environ; printf end; } \\
  >"$REPORTS/$SUPERVISOR_GROUP_NAME:$SUPERVISOR_PROCESS_NAME"
exec sleep 100
"""
NOT_FROM_THE_FILE = {"PILLION_TREE", "PILLION_REPLICA", "PYTHONUNBUFFERED", "PWD", "HOME", "USER", "LOGNAME"}
DEVICES = {None: "/dev/null", "/dev/fd/2": "/dev/stderr"}

Table = dict[str, Any]


def read_as_supervisord(path: Path, env: dict[str, str]) -> list[tuple[Any, Any]] | None:
    """Each process after its group. Nothing if the file is refused, or a command could not be run."""
    options = importlib.import_module("supervisor.options").ServerOptions()
    options.here, options.configfile = str(path.parent), str(path)
    options.environ_expansions = {f"ENV_{name}": value for name, value in env.items()}
    try:
        groups = options.read_config(str(path)).process_group_configs
        processes = [(group, process) for group in groups for process in group.process_configs]
        return processes if all(shlex.split(process.command) for _, process in processes) else None
    except ValueError:
        return None


def seconds(duration: str) -> int:
    units = {"ms": 0, "s": 1, "m": 60, "h": 3600}
    return sum(int(count) * units[unit] for count, unit in re.findall(r"(\d+)(ms|s|m|h)", duration))


def size(text: str) -> int:
    return int(text.rstrip("KMG")) << (10 * ("KMG".find(text[-1]) + 1))


def our_policy(plan: Table) -> Table:
    policy = {key: plan[key] for key in ("start", "restart", "start_retries", "ok_codes", "stop_signal")}
    policy |= {key: plan[key] for key in ("stop_as_group", "merge_stderr")}
    policy |= {key: seconds(plan[key]) for key in ("min_uptime", "stop_timeout")}
    user = plan.get("user")
    policy["uid"] = user and (int(user) if user.isdigit() else pwd.getpwnam(user).pw_uid)
    policy["umask"] = int(plan["umask"], 8) if "umask" in plan else None
    policy["priority"] = plan.get("priority", 999)
    policy["dir"] = plan.get("dir")
    for stream in ("stdout", "stderr"):
        policy[stream] = plan.get(f"{stream}_file")
        if f"{stream}_backups" in plan:
            policy[stream] = (policy[stream], size(plan[f"{stream}_max_size"]), plan[f"{stream}_backups"])
    return policy


def their_policy(group: Any, process: Any) -> Table:
    restarts = {"RestartUnconditionally": "always", "RestartWhenExitUnexpected": "on-failure"}
    policy = {
        "start": "now" if process.autostart else "on-command",
        "restart": restarts[process.autorestart.__name__] if process.autorestart else "never",
        "start_retries": process.startretries,
        "ok_codes": process.exitcodes,
        "stop_signal": signal.Signals(process.stopsignal).name.removeprefix("SIG"),
        "stop_as_group": process.stopasgroup,
        "merge_stderr": process.redirect_stderr,
        "min_uptime": process.startsecs,
        "stop_timeout": process.stopwaitsecs,
        "uid": process.uid,
        "umask": process.umask,
        "priority": group.priority,
        "dir": process.directory and os.path.abspath(process.directory),
    }
    for stream in ("stdout", "stderr"):
        path, most, backups = (
            getattr(process, f"{stream}_logfile{end}") for end in ("", "_maxbytes", "_backups")
        )
        if isinstance(path, type) or (stream == "stderr" and process.redirect_stderr):
            policy[stream] = None
        elif path is None or path.startswith("/dev/"):
            policy[stream] = DEVICES.get(path, path)
        else:
            policy[stream] = (os.path.abspath(path), most, backups)
    return policy


def from_the_file(variables: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in NOT_FROM_THE_FILE}


def compare_children(work: Workspace, path: Path, env: dict[str, str], theirs: list[tuple[Any, Any]]) -> None:
    """What `check` hides, the children report."""
    reports = path.with_suffix(path.suffix + ".reports")
    reports.mkdir()
    env = env | {"REPORTS": str(reports)}
    started = [(group, process) for group, process in theirs if process.autostart]
    if not started:
        return
    pillion = work.start("up", "--state-dir", "none", str(path), env=env)
    for group, process in started:
        report = reports / f"{group.name}:{process.name}"
        until(lambda: report.exists() and report.read_bytes().endswith(b"\0end"), str(report))
        folder, count, *rest = report.read_bytes().decode().split("\0")[:-1]
        assert ["report", *rest[: int(count)]] == shlex.split(process.command)
        assert folder == os.path.realpath(process.directory or ".")
        names = {"ENABLED": "1", "PROCESS_NAME": process.name, "GROUP_NAME": group.name}
        expected = env | {f"SUPERVISOR_{key}": value for key, value in names.items()} | process.environment
        given = dict(pair.split("=", 1) for pair in rest[int(count) :])
        assert from_the_file(given) == from_the_file(expected)
    pillion.kill()


def compare(work: Workspace, path: Path, env: dict[str, str]) -> bool:
    """False if both refuse the file."""
    theirs = read_as_supervisord(path, env)
    checked = work.run("check", str(path), env=env)
    assert (checked.returncode == 0) == (theirs is not None), checked.stderr
    if theirs is None:
        return False
    ours = tomllib.loads(checked.stdout)["process"]
    name_of = importlib.import_module("supervisor.options").make_namespec
    expected = {name_of(group.name, one.name): their_policy(group, one) for group, one in theirs}
    assert {name: our_policy(plan) for name, plan in ours.items()} == expected
    assert [name.split(":")[0] for name in ours] == [group.name for group, _ in theirs]

    # Unless it says that it could not keep a reference, what it prints holds for other values too.
    imported = work.run("import", str(path), env=env | {"WORD": "hunter2", "SPACED": "hunter2"})
    if "cannot stay a reference" in imported.stderr:
        imported = work.run("import", str(path), env=env)
    assert imported.returncode == 0 and "hunter2" not in imported.stdout, imported.stderr
    converted = path.with_name("pillion.toml")
    converted.write_text(imported.stdout)
    assert work.run("check", str(converted), env=env).stdout == checked.stdout
    for file in (path, converted):
        compare_children(work, file, env, theirs)
    return True


@pytest.mark.parametrize("round", range(ROUNDS))
def test_random_files_are_read_as_supervisord_reads_them(
    work: Workspace, round: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    work.write("bin/report", REPORT).chmod(0o755)
    (work.dir / "sub").mkdir()
    monkeypatch.chdir(work.dir)
    monkeypatch.setenv("HOME", work.env["HOME"])
    env = work.env | {"WORD": "word", "SPACED": "a  b", "EMPTY": "", "TRUTH": "yes", "COUNT": "3"}
    env |= {"ACCOUNT": "daemon", "FOLDER": str(work.dir / "sub"), "PATH": f"{work.dir}/bin:/usr/bin:/bin"}
    seeds = range(round * FILES_PER_ROUND, (round + 1) * FILES_PER_ROUND)
    if chosen := os.environ.get("PILLION_SEED"):
        seeds = range(int(chosen) + round, int(chosen) + 1)
    accepted = 0
    for seed in seeds:
        print(f"seed {seed}")
        accepted += compare(work, Writer(seed).write(work.dir / str(seed)), env)
    assert chosen or accepted > len(seeds) / 2
