"""What every benchmark shares: a scratch directory, CPU time, memory and medians."""

import contextlib
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from support.pillion import Running, Workspace

CPU_A_LINE = "µs CPU a line"

# Prepares work of a size, and gives what measures it.
Job = Callable[[Workspace, int], Callable[[], float]]


@dataclass(frozen=True)
class Row:
    """Pillion's cost for some work, beside a peer's. Lower is better."""

    work: str
    unit: str
    ours: float
    peer: str
    theirs: float
    target: float  # The highest ratio that meets the target.

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.ours else 0


@dataclass(frozen=True)
class Scaling:
    """The cost for each unit of some work, at its usual size and at ten times that."""

    work: str
    unit: str
    usual: float
    tenfold: float


@contextlib.contextmanager
def scratch() -> Iterator[Workspace]:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with tempfile.TemporaryDirectory(prefix="pillion-bench-") as directory:
        os.chmod(directory, 0o755)
        work = Workspace(Path(directory))
        try:
            yield work
        finally:
            work.stop_all()


def cpu_seconds(pid: int) -> float:
    """User and system time of all of one process's threads, without its children. A zombie still has it."""
    return time.clock_gettime((~pid << 3) | 2)  # The clock that clock_getcpuclockid gives.


def cpu_until_exit(running: Running) -> float:
    os.waitid(os.P_PID, running.pid, os.WEXITED | os.WNOWAIT)
    spent = cpu_seconds(running.pid)
    assert running.wait() == 0, running.err
    return spent


def pss_mib(pids: list[int]) -> float:
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def wall_seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def fed_by(work: Workspace, producer: list[str], consumer: list[str]) -> Running:
    """Starts `producer | consumer >/dev/null`, and gives the consumer."""
    source = work.spawn(producer, stdout=subprocess.PIPE).process.stdout
    assert source
    with source:
        return work.spawn(consumer, stdin=source, stdout=subprocess.DEVNULL)


def medians(*sides: Callable[[], float], rounds: int = 5) -> list[float]:
    """Each side's median. The sides take turns, so that a noisy moment hits them alike."""
    samples = [[side() for side in sides] for _ in range(rounds)]
    return [statistics.median(side) for side in zip(*samples)]


def several_medians(*sides: Callable[[], list[float]], rounds: int = 5) -> list[list[float]]:
    """The same, for sides that measure several things at once."""
    samples = [[side() for side in sides] for _ in range(rounds)]
    return [[statistics.median(values) for values in zip(*side)] for side in zip(*samples)]


def scaled(name: str, unit: str, usual: int, cost: Job) -> Scaling:
    with scratch() as work:
        return Scaling(name, unit, *medians(cost(work, usual), cost(work, 10 * usual), rounds=3))
