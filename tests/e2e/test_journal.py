"""The journal in a state directory, and `pillion logs`."""

import subprocess

import pytest
from support.common import PILLION, SANITIZED, peak_memory_mib, until
from support.pillion import Workspace
from support.sandbox import Sandbox

JOB = ["run", "--name", "job", "--state-dir", "state", "--console", "off"]


def messages(text: str, separator: str) -> list[str]:
    """What the child wrote, from records or from the output of `pillion logs`."""
    found = [line.partition(separator)[2] for line in text.splitlines()]
    return [message for message in found if not message.startswith("[pillion] ")]


def journalled(work: Workspace) -> list[str]:
    segments = sorted(work.dir.glob("state/journal/job/*.log"))
    return messages("".join(path.read_text() for path in segments), " F ")


def numbers(first: int, last: int) -> list[str]:
    return [str(number) for number in range(first, last + 1)]


def test_a_flood_is_journalled_whole_and_later_runs_add_to_it(work: Workspace) -> None:
    assert work.run(*JOB, "--", "seq", "1", "600000").returncode == 0
    assert work.run(*JOB, "--", "seq", "600001", "600010").stderr == ""
    assert journalled(work) == numbers(1, 600010)


def test_a_long_name_in_any_script_has_a_journal(work: Workspace) -> None:
    assert work.run("run", "--name", "日" * 42, "--state-dir", "state", "--", "echo", "hi").stderr == ""
    assert messages(work.run("logs", "--state-dir", "state").stdout, " | ") == ["hi"]


def test_logs_reads_the_journal_after_a_sigkill_and_changes_nothing(work: Workspace) -> None:
    pillion = work.start(*JOB, "--", "sh", "-c", "seq 100; exec sleep 100")
    until(lambda: "100" in journalled(work), "the lines")
    pillion.kill()
    files = {path: path.read_bytes() for path in work.dir.glob("state/journal/*/*")}
    assert messages(work.run("logs", "--state-dir", "state", "-n", "3").stdout, " | ") == numbers(98, 100)
    assert {path: path.read_bytes() for path in work.dir.glob("state/journal/*/*")} == files


def test_logs_follows_a_running_pillion(work: Workspace) -> None:
    script = "echo old; echo recent; until [ -e go ]; do sleep .05; done; seq 50000; sleep 100"
    work.start(*JOB, "--", "sh", "-c", script)
    until(lambda: "recent" in journalled(work), "the first lines")
    follower = work.start("logs", "--state-dir", "state", "-f", "-n", "1", "job")
    follower.prints("recent")
    work.write("go", "")
    follower.prints("| 50000\n")
    assert messages(follower.out, " | ") == ["recent", *numbers(1, 50000)]


def test_a_torn_tail_is_said_once_and_costs_one_line(work: Workspace) -> None:
    pillion = work.start(*JOB, "--", "sh", "-c", "seq 10; exec sleep 100")
    until(lambda: "10" in journalled(work), "the lines")
    pillion.kill()
    (segment,) = work.dir.glob("state/journal/job/*.log")
    segment.write_bytes(segment.read_bytes()[:-2])
    assert work.run(*JOB, "--", "echo", "11").stderr.count("damaged") == 1
    assert work.run(*JOB, "--", "echo", "12").stderr == ""
    shown = work.run("logs", "--state-dir", "state", "-n", "100").stdout
    assert messages(shown, " | ") == [*numbers(1, 9), "11", "12"]


def test_on_a_full_disk_the_child_lives_and_core_gets_every_line(work: Workspace, sandbox: Sandbox) -> None:
    (work.dir / "state").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=256k tmpfs state && exec "$@"', "sh"]
    if subprocess.run([*mounted, "true"], cwd=work.dir, capture_output=True).returncode != 0:
        pytest.skip("cannot mount a tmpfs in a private namespace")
    command = [PILLION, *JOB, "--", "sh", "-c", "seq 20000; sleep 100"]
    pillion = work.spawn(mounted + command, env=sandbox.core.env(operator=True))
    # Fetching the lines again and again would keep Core busy, and Pillion would slow down to match.
    until(lambda: sandbox.core.line_counts()["stored"] >= 20000, "every line in Core")
    sandbox.core.has_line("20000")
    pillion.prints("cannot write the journal")
    assert [text for text in sandbox.core.messages() if text.isdigit()] == numbers(1, 20000)
    sandbox.core.process("job", state="running")
    pillion.stop()
    assert pillion.err.count("cannot write the journal") == 1


@pytest.mark.slow
def test_the_journal_keeps_to_its_bound_in_flat_memory(work: Workspace) -> None:
    script = f"yes {'x' * 99} | head -n 3000000; echo last; touch done; sleep 100"
    pillion = work.start(*JOB, "--", "sh", "-c", script)
    until((work.dir / "done").exists, "the flood's end", timeout=100)
    until(lambda: work.run("logs", "--state-dir", "state", "-n", "1").stdout.endswith("| last\n"), "last")
    assert SANITIZED or peak_memory_mib(pillion.pid) < 48
    pillion.stop()
    assert 250 << 20 < sum(path.stat().st_size for path in work.dir.glob("state/journal/*/*")) <= 256 << 20
