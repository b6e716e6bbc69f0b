"""`pillion logs` with its conditions."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.common import PILLION, until
from support.config import refusal
from support.jobs import waiting_for
from support.pillion import Workspace

PROJECT = f"""
    [process.web]
    command = "echo GET /a; echo 'WARN slow /b'; echo Traceback >&2; {waiting_for('go')}; echo GET /c; echo quiet; exec sleep 600"
    [process.worker-a]
    command = "echo job $PILLION_REPLICA; exec sleep 600"
    replicas = 3
    [process.worker-b]
    command = "echo 'INFO job b' >&2; exec sleep 600"
    """


def messages(work: Workspace, *args: str) -> list[str]:
    result = work.run("logs", *args)
    assert (result.returncode, result.stderr) == (0, "")
    return sorted(line.split(" | ", 1)[1] for line in result.stdout.splitlines() if "[pillion]" not in line)


@pytest.mark.parametrize("is_running", [True, False])
def test_each_condition(work: Workspace, is_running: bool) -> None:
    pillion = work.up(PROJECT)
    until(lambda: work.run("logs").stdout.count("\n") == 7, "the lines")
    if not is_running:
        pillion.stop()
    assert messages(work, "--level", "WARN") == ["Traceback", "WARN slow /b"]
    assert messages(work, "--level=error") == ["Traceback"]
    assert messages(work, "--grep", "(?i)^get|/b$") == ["GET /a", "WARN slow /b"]
    assert messages(work, "--grep", "stderr") == []
    assert messages(work, "worker*", "--grep", "job [2b]") == ["INFO job b", "[2] job 2"]
    assert messages(work, "worker-a.1", "worker-a.3", "worker-b") == ["INFO job b", "[1] job 1", "[3] job 3"]
    assert messages(work, "worker-?.[23]", "--grep=^job") == ["[2] job 2", "[3] job 3"]
    if is_running:
        assert work.run("signal", "worker-a.[23]", "CONT").stdout.count("sent") == 2
    assert messages(work, "web", "-n1", "--grep=/") == ["WARN slow /b"]
    assert len(messages(work, "--since=1h")) == 7 and messages(work, "--until=1h") == []
    [line] = map(json.loads, work.run("logs", "--json", "--grep=job b").stdout.splitlines())
    assert line | {"time": ""} == {
        "time": "",
        "process": "worker-b",
        "source": "stderr",
        "level": "info",
        "message": "INFO job b",
    }
    assert messages(work, "worker-b", "--since", line["time"], "--until", line["time"]) == ["INFO job b"]
    before, ahead = (f"{datetime.now(UTC) + timedelta(hours=hours):%H:%M}" for hours in (-1, 1))
    assert (
        len(
            work.run(
                "logs", "web", "--since", before, "--until", ahead, env={"TZ": "UTC"}
            ).stdout.splitlines()
        )
        >= 3
    )
    assert "no process named" in work.run("logs", "web", "db*").stderr


def test_a_follower_has_its_conditions_too(work: Workspace) -> None:
    work.up(PROJECT).prints("Traceback")
    follower = work.start("logs", "-f", "--grep=GET")
    follower.prints("GET /a")
    work.write("go", "")
    follower.prints("GET /c")
    assert follower.out.count("\n") == 2


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--grep=(a"], "missing )"),
        (["--grep=(?=a)"], "not valid"),
        (["--grep=" + "(a{1000}){1000}"], "--grep: the pattern"),
        (["--grep=[a-d].{1000}.{1000}z$"], "too complex"),
        (["--grep=" + "a" * 5000], "limit of 4096"),
        (["--since=last night"], "write an age such as 12h"),
        (["--since=1h", "--until=2h"], "later than --until"),
        (["--level=loud"], "write trace, debug"),
        (["-f", "--until=1h"], "--follow has no end"),
    ],
)
def test_a_bad_condition_is_refused(work: Workspace, flags: list[str], cause: str) -> None:
    assert cause in refusal(work, "logs", *flags)


def test_the_pieces_of_a_long_line_are_marked_and_share_its_level(work: Workspace) -> None:
    work.run("run", "--name=app", "--state-dir=state", "--", "sh", "-c", "printf 'INFO %040000d\\n' 1 >&2")
    records = [
        line.split(" ", 3) for line in next(work.dir.glob("state/journal/app/*.log")).read_text().splitlines()
    ]
    assert [record[2] for record in records[:3]] == ["P", "P", "F"]
    assert "".join(record[3] for record in records[:3]) == f"INFO {1:040000}"
    assert messages(work, "--state-dir=state", "--level=notice") == []


def write_journal(folder: Path, segments: int, lines_each: int) -> None:
    """Ten days of a server, which failed once, ten hours ago."""
    folder.mkdir(parents=True)
    now = datetime.now(UTC)
    failed = False
    for segment in range(segments):
        moment = now - timedelta(days=10) * (1 - segment / segments)
        stamp = moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        lines = [
            f"{stamp} stderr F [{moment:%F %T} +0000] [7] [INFO] handled a request with no error\n"
        ] * lines_each
        if segment == 3 or (not failed and moment > now - timedelta(hours=10)):
            failed = segment != 3
            lines[
                lines_each // 2
            ] = f"{stamp} stderr F [{moment:%F %T} +0000] [7] [ERROR] {'last night' if failed else 'long ago'}\n"
        (folder / f"{segment * lines_each:020}.log").write_text("".join(lines))
    (folder / f"{segments * lines_each:020}.end").touch()


@pytest.mark.parametrize("lines_each", [1000, pytest.param(9500, marks=pytest.mark.slow)])
def test_last_nights_error_is_found_without_reading_everything(work: Workspace, lines_each: int) -> None:
    work.run("run", "--name=other", "--state-dir=state", "--", "true")
    write_journal(work.dir / "state/journal/web", 250, lines_each)
    size = sum(path.stat().st_size for path in work.dir.glob("state/journal/web/*"))
    # A shell counts what the programs that it has waited for read.
    shell = work.spawn(
        ["sh", "-c", f"{PILLION} logs --state-dir=state --since 12h --level error; cat /proc/$$/io"]
    )
    assert shell.wait() == 0
    [found] = [line for line in shell.out.splitlines() if " | " in line]
    assert found.endswith("[ERROR] last night")
    assert int(re.findall(r"rchar: (\d+)", shell.out)[0]) < size / 4
    assert [line[-8:] for line in messages(work, "--state-dir=state", "--grep=ERROR] long")] == ["long ago"]
    (work.dir / f"state/journal/web/{100 * lines_each:020}.log").unlink()
    assert f"dropped {lines_each} lines" in work.run("logs", "--state-dir=state", "--grep=dropped").stdout
