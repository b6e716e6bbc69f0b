"""`pillion up` on a machine whose power is cut: its kernel loses all that it has not written to the disk."""

import itertools
import shutil
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest
from cluster import relay
from cluster.guest import Guest
from cluster.ticks import count_whole, ticks
from support.common import PILLION, until
from support.otlp import Receiver
from support.sandbox import Sandbox

BEAT = 5
TICKS_A_SECOND = 10
PROJECT = """
[process.ordered]
command = "./tick ordered$LIFE"
start = "on-command"

[process.unasked]
command = "./tick unasked$LIFE"

[process.job]
command = "echo began; sleep 2; echo ended"
type = "progressive"
start = "on-command"
"""
TICK = f"""#!/bin/busybox sh
while sleep {1 / TICKS_A_SECOND}; do echo "tick $((count += 1)) of $1"; done
"""
MARK = "resumed after an unclean end"


class Machine:
    """Whatever Pillion prints reaches the tests at once, so they know what each cut could have cost."""

    def __init__(self, data: Path, sandbox: Sandbox) -> None:
        data.mkdir()
        shutil.copy(PILLION, data)
        (data / "pillion.toml").write_text(PROJECT)
        (data / "tick").write_text(TICK)
        (data / "tick").chmod(0o755)
        self.guest = Guest(data)
        self.printed: list[str] = []
        self.life = 0
        self._env = sandbox.core.env(operator=True, interval=f"{BEAT}s") | {
            "SYNAPSYS_CORE_URL": relay.CORE,
            "PILLION_OTLP_URL": relay.OTLP,
        }

    def boot(self) -> None:
        self.guest.boot()
        self.life += 1
        variables = " ".join(f"{name}={value}" for name, value in self._env.items())
        shell = self.guest.start(f"{variables} LIFE={self.life} ./pillion up --state-dir=/data/state")
        threading.Thread(target=self._listen, args=[shell], daemon=True).start()

    def _listen(self, shell: socket.socket) -> None:
        with suppress(OSError), shell, shell.makefile() as output:
            for line in output:
                self.printed.append(line.rstrip())

    def runs_for(self, seconds: float) -> None:
        def count() -> int:
            return len(ticks(self.printed).get(f"ordered{self.life}", []))

        enough = count() + seconds * TICKS_A_SECOND
        until(lambda: count() >= enough, "more ticks")

    def jobs_begun(self) -> int:
        return sum(line.endswith("| began") for line in self.printed)


@pytest.fixture
def machine(sandbox: Sandbox, tmp_path: Path) -> Iterator[Machine]:
    made = Machine(tmp_path / "data", sandbox)
    yield made
    made.guest.cut_power()
    print("\n".join(line for line in made.printed if "tick " not in line))


def cut(machine: Machine, sandbox: Sandbox, kind: str) -> None:
    """Has Core start the job, and cuts the power at some point of it."""
    begun = machine.jobs_begun()
    run_id = sandbox.core.start("job")
    with sandbox.core.fault(containing=str(run_id), drop=True):
        until(lambda: machine.jobs_begun() > begun, "the job")
        if kind == "before the job's ack":
            return machine.guest.cut_power()
    if kind == "as the job ends":
        sandbox.core.has_line("ended", run_id=run_id)
        return machine.guest.cut_power()
    with sandbox.core.outage():
        machine.runs_for(BEAT + 4)
        machine.guest.cut_power()
        if kind == "twice in an outage":
            machine.boot()
            machine.runs_for(BEAT + 4)
            machine.guest.cut_power()


KINDS = ["before the job's ack", "in an outage", "as the job ends", "twice in an outage"]


@pytest.mark.parametrize("cuts", [pytest.param(2, marks=pytest.mark.quick), 10])
def test_power_cuts_cost_a_second_of_lines_and_each_loss_is_marked(
    machine: Machine, sandbox: Sandbox, receiver: Receiver, cuts: int
) -> None:
    machine.boot()
    sandbox.core.start("ordered")
    starts = 0
    kinds: dict[int, str] = {}
    for kind in itertools.cycle(KINDS):
        for name in ("ordered", "unasked"):
            sandbox.core.has_line(f"tick 1 of {name}{machine.life}", name)
        until(lambda: sandbox.core.process("job", acked=True).state in ("idle", "failed"), "the job's end")
        assert machine.jobs_begun() == starts, "a job ran twice"
        if machine.life > cuts:
            break
        kinds[machine.life] = kind
        cut(machine, sandbox, kind)
        starts += 1
        machine.boot()

    assert not [line for line in machine.printed if "state.json" in line or "state directory" in line]
    assert sandbox.core.line_counts()["conflicting"] == 0
    runs = [sandbox.core.messages("job", run.run_id) for run in sandbox.core.process("job").executions]
    assert len(runs) == starts
    for lines in runs:
        assert lines.count("began") <= 1
        assert {"began", "ended"} <= set(lines) or any(MARK in line or "dropped" in line for line in lines)

    printed = ticks(machine.printed)
    for name in ("ordered", "unasked"):
        lines = sandbox.core.messages(name)
        marks = [index for index, line in enumerate(lines) if MARK in line]
        assert len(marks) == cuts
        for life, (first, end) in enumerate(itertools.pairwise([0, *marks]), start=1):
            ((found, numbers),) = ticks(lines[first:end]).items()
            lost = (len(printed[found]) - count_whole(numbers)) / TICKS_A_SECOND
            kind = kinds.get(life, "again in an outage")
            print(f"{found}, cut {kind}, lost {lost} s")
            # Twice the promise in an outage, since the emulated machine is slow.
            assert found == f"{name}{life}" and lost <= (2 if "outage" in kind else BEAT + 2)
    assert len(sandbox.core.process("ordered").executions) == 1

    receiver.has(f"tick 1 of ordered{machine.life}")
    numbered = {
        (one.resource["service.instance.id"], one.line, one.body) for one in receiver.records("ordered")
    }
    assert len(numbered) == len({one[:2] for one in numbered}), "two lines share a number"
