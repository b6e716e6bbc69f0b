"""Many lines and many processes, through outages and crashes."""

import random
import time

import pytest
from support.common import SANITIZED, peak_memory_mib, until
from support.counter import COUNTER, journalled
from support.pillion import Workspace
from support.sandbox import Sandbox

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def test_a_million_lines_through_an_outage_and_twenty_kills(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    work.write("counter.py", COUNTER)
    argv = ["run", "--name", "app", "--start", "on-command", "--state-dir", "state", "--console", "off"]
    argv += ["--", "python3", "counter.py"]
    env = core.env(interval="200ms")
    pillion = work.start(*argv, env=env)
    run = core.start("app")
    until(lambda: core.line_counts()["stored"])

    chance = random.Random(4)
    for life in range(20):
        if life == 6:
            outage = core.outage()
        if life == 12:
            outage.clear()
        time.sleep(chance.uniform(0, 0.8))
        pillion.kill()
        pillion = work.start(*argv, env=env | {"LIFE": str(life)})
    until(lambda: core.line_counts()["stored"] > 1_000_000, "the lines", timeout=400)
    core.has_line("done in life 19")
    pillion.stop()

    kept = journalled(work)
    assert [int(line.split()[-1]) for line in kept] == list(range(1, 1_000_001))
    # Core may also have lines that were sent, but died with Pillion before they reached the journal.
    wanted = set(kept)
    assert [line for line in core.messages(run_id=run) if line in wanted] == kept


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's memory would be counted")
@pytest.mark.parametrize("state_dir", ["none", "state"])
@pytest.mark.parametrize("core_is_up", [True, False])
def test_memory_is_flat_from_one_to_ten_million_lines(
    work: Workspace, sandbox: Sandbox, state_dir: str, core_is_up: bool
) -> None:
    wait = "until [ -e {} ]; do sleep .05; done"
    script = (
        f"{wait.format('one')}; seq 1000000; touch first; {wait.format('ten')}; seq 9000000; touch second"
    )
    argv = ["run", "--name", "app", "--start", "on-command", "--state-dir", state_dir, "--console", "off"]
    pillion = work.start(*argv, "--", "sh", "-c", script, env=sandbox.core.env())
    sandbox.core.start("app")
    sandbox.core.process("app", state="running", acked=True)
    if not core_is_up:
        sandbox.core.outage()

    peaks = []
    for go, done in [("one", "first"), ("ten", "second")]:
        work.write(go, "")
        until((work.dir / done).exists, done, timeout=400)
        if core_is_up:
            sandbox.core.next_beats(10)
        peaks.append(peak_memory_mib(pillion.pid))
    print(peaks)
    # With a journal, the first million may pass without ever filling the 16 MiB that wait for the disk.
    assert peaks[1] <= peaks[0] + (4 if state_dir == "none" else 20)


def test_a_thousand_processes_get_their_executions(work: Workspace, sandbox: Sandbox) -> None:
    table = '[process.p{0}]\ncommand = "echo {0}; exec sleep 600"\n'
    work.write("pillion.toml", "".join(table.format(number) for number in range(1000)))
    pillion = work.start("up", "--console", "off", env=sandbox.core.env(operator=True))
    until(lambda: sandbox.core.line_counts()["stored"] == 1000, "a line of each", timeout=200)
    assert {(process.state, len(process.executions)) for process in sandbox.core.processes()} == {
        ("running", 1)
    }
    assert pillion.stop() == 0
    assert sandbox.core.line_counts()["stored"] == 2000
