"""Output under a bad folder, a full disk and a small address space: each line is kept or counted."""

import re
import subprocess

import pytest
from support.common import PILLION, SANITIZED, proc_status, until
from support.pillion import Workspace
from support.sandbox import Sandbox


def tally(shown: str) -> tuple[int, int]:
    """Of `pillion logs` for a `seq`: the lines shown and those counted as lost. Each must be in its place."""
    kept = lost = 0
    for line in shown.splitlines():
        message = line.partition(" | ")[2]
        if dropped := re.fullmatch(r"\[pillion\] dropped (\d+) lines? that could not be kept", message):
            lost += int(dropped[1])
        else:
            kept += 1
            assert int(message) == kept + lost
    return kept, lost


def flood(name: str, lines: int) -> str:
    return f'[process.{name}]\ncommand = "seq {lines}; touch {name}.done; exec sleep 600"\n'


def await_floods(work: Workspace, names: str, lines: int) -> None:
    for name in names:
        until((work.dir / f"{name}.done").exists, f"the flood of {name}", timeout=100)
        until(lambda: work.run("logs", "-n", "1", name).stdout.endswith(f"| {lines}\n"), "its last line")


def without_notes(shown: str) -> str:
    """Without Pillion's lines about the end of the run."""
    return "\n".join(line for line in shown.splitlines() if "[pillion]" not in line or "dropped" in line)


def test_a_bad_folder_costs_only_its_own_process(work: Workspace) -> None:
    work.write("state/journal/a", "a file in its place")
    pillion = work.up('state_dir = "state"\nconsole = "off"\n' + flood("a", 500_000) + flood("b", 1_000_000))
    await_floods(work, "a", 500_000)
    await_floods(work, "b", 1_000_000)
    kept, lost = tally(work.run("logs", "a").stdout)
    assert lost > 0 and kept + lost == 500_000
    assert pillion.stop() == 0
    assert pillion.err.count("cannot write the journal") == 1
    assert tally(without_notes(work.run("logs", "b").stdout)) == (1_000_000, 0)
    kept, lost = tally(work.run("logs", "a").stdout)
    assert kept == 0 and 500_000 <= lost < 500_005  # With Pillion's own lines.


@pytest.mark.parametrize("full", ["state", "state/journal/a"])
def test_what_a_full_disk_or_folder_lost_is_counted_afterwards(work: Workspace, full: str) -> None:
    (work.dir / full).mkdir(parents=True)
    mounted = ["unshare", "-rm", "sh", "-ec"]
    mount = f"mount -t tmpfs -o size=256k tmpfs {full}"
    if subprocess.run([*mounted, mount], cwd=work.dir, capture_output=True).returncode != 0:
        pytest.skip("cannot mount a tmpfs in a private namespace")
    script = f"""{mount}
        $0 run --name b --state-dir state --console off -- seq 10
        $0 run --name a --state-dir state --console off -- seq 100000
        $0 logs --state-dir state a >a; $0 logs --state-dir state b >b"""
    assert work.spawn([*mounted, script, PILLION]).wait() == 0
    kept, lost = tally(without_notes(work.read("a")))
    assert lost > 0 and 100_000 <= kept + lost < 100_005
    if full != "state":
        assert tally(without_notes(work.read("b"))) == (10, 0)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer needs a vast address space")
def test_floods_in_an_outage_fit_a_small_address_space(work: Workspace, sandbox: Sandbox) -> None:
    names = "abcd"
    for name in names:
        work.write(f"state/journal/{name}", "a file in its place")
    floods = "".join(flood(name, 400_000) for name in names)
    work.write("pillion.toml", 'state_dir = "state"\nconsole = "off"\n' + floods)
    with sandbox.core.outage():
        limited = ["sh", "-c", 'ulimit -v 49152; exec "$0" up', PILLION]
        pillion = work.spawn(limited, env=sandbox.core.env(operator=True))
        await_floods(work, names, 400_000)
        for name in names:
            assert sum(tally(work.run("logs", name).stdout)) == 400_000
    assert "out of memory" not in pillion.err


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has threads of its own")
def test_the_threads_for_output_are_there_before_the_first_child(work: Workspace) -> None:
    script = "grep Threads /proc/$PPID/status >threads; exec sleep 600"
    for flags, threads in ("", 1), ("--state-dir state", 4):
        (work.dir / "threads").unlink(missing_ok=True)
        pillion = work.start("run", *flags.split(), "--", "sh", "-c", script)
        assert until(lambda: work.read("threads")).split() == ["Threads:", str(threads)]
        assert proc_status(pillion.pid)["Threads"] == str(threads)
        pillion.stop()


def test_lines_that_the_journal_has_not_taken_at_the_exit_are_counted(work: Workspace) -> None:
    work.write("state/journal/w", "no folder")
    result = work.run("run", "--name=w", "--state-dir=state", "--", "seq", "7")
    assert "lines that the journal could not take: 8" in result.stderr
