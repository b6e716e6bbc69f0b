"""What it costs to start, hold, restart and stop children."""

import os
import select
import shutil
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Job, Row, Scaling, medians, pss_mib, scaled, scratch, several_medians, wall_seconds
from support.common import PILLION, children_of, until
from support.pillion import Running, Workspace
from support.sandbox import Sandbox


class Fleet:
    """The same children under any supervisor. Each says its pid on a FIFO, and holds that open while it lives."""

    def __init__(self, work: Workspace, supervisor: str, count: int) -> None:
        self.work, self.supervisor, self.count = work, supervisor, count
        os.mkfifo(work.dir / "fifo")
        self._fifo = os.open(work.dir / "fifo", os.O_RDONLY | os.O_NONBLOCK)
        self._keeps_open = os.open(work.dir / "fifo", os.O_WRONLY)
        script = work.write("child", f"#!/bin/sh\nexec 3>{work.dir}/fifo\necho $$ >&3\nexec sleep 3600\n")
        script.chmod(0o755)
        self._argv = self._configure(script, [f"p{number}" for number in range(count)])
        self.children: list[int] = []

    def _configure(self, script: Path, names: list[str]) -> list[str]:
        if self.supervisor == "pillion":
            self.work.write(
                "pillion.toml", "".join(f'[process.{name}]\ncommand = ["{script}"]\n' for name in names)
            )
            return [PILLION, "up"]
        if self.supervisor == "supervisord":
            programs = "".join(f"[program:{name}]\ncommand={script}\nstartsecs=0\n" for name in names)
            head = f"[supervisord]\nnodaemon=true\nsilent=true\nminfds=10000\nchildlogdir={self.work.dir}\n"
            return ["supervisord", "-c", str(self.work.write("supervisord.conf", head + programs))]
        for name in names:
            (self.work.dir / "services" / name).mkdir(parents=True)
            (self.work.dir / "services" / name / "run").symlink_to(script)
        return {"runit": ["runsvdir", "services"], "s6": ["s6-svscan", "services"]}[self.supervisor]

    def _read(self) -> bytes:
        assert select.select([self._fifo], [], [], 120)[0], f"{self.supervisor} has stalled"
        return os.read(self._fifo, 65536)

    def await_children(self, count: int) -> None:
        wanted = len(self.children) + count
        while len(self.children) < wanted:
            self.children += map(int, self._read().split())

    def start(self) -> None:
        self.running: Running = self.work.spawn(self._argv)
        self.await_children(self.count)

    def stop(self) -> None:
        """Until every child is dead."""
        os.close(self._keeps_open)
        self.running.signal(signal.SIGHUP if self.supervisor == "runit" else signal.SIGTERM)
        assert self._read() == b""
        os.close(self._fifo)

    def finish(self) -> None:
        """Waits for the supervisor's own processes too."""
        self.running.wait(120)
        until(
            lambda: not any(os.path.exists(f"/proc/{pid}/cwd") for pid in self._own), "the supervisor to end"
        )

    def own_processes(self) -> list[int]:
        self._own = [self.running.pid, *(set(children_of(self.running.pid)) - set(self.children))]
        return self._own


def life_of(supervisor: str, count: int) -> list[float]:
    """Seconds to start, MiB at rest, seconds to stop."""
    with scratch() as work:
        fleet = Fleet(work, supervisor, count)
        start = wall_seconds(fleet.start)
        time.sleep(1.2)
        memory = pss_mib(fleet.own_processes())
        stop = wall_seconds(fleet.stop)
        fleet.finish()
    return [start, memory, stop]


def at_rest(supervisor: str, observe: Callable[[Fleet], float]) -> float:
    with scratch() as work:
        fleet = Fleet(work, supervisor, 20)
        fleet.start()
        time.sleep(1.5)  # runit holds back the restart of a child that lived under a second.
        fleet.own_processes()
        result = observe(fleet)
        fleet.stop()
        fleet.finish()
    return result


def crash_to_restart(fleet: Fleet) -> float:
    def crash(pid: int) -> None:
        os.kill(pid, signal.SIGKILL)
        fleet.await_children(1)

    samples = []
    for pid in list(fleet.children):
        samples.append(wall_seconds(lambda: crash(pid)) * 1e3)
        time.sleep(0.02)
    return statistics.median(samples)


def wake_ups(pids: list[int], seconds: float) -> float:
    def runs() -> int:
        tasks = (task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir())
        return sum(int((task / "schedstat").read_text().split()[2]) for task in tasks)

    before = runs()
    time.sleep(seconds)
    return runs() - before


def wake_ups_between_beats() -> float:
    with scratch() as work, Sandbox() as sandbox:
        running = work.up('[process.app]\ncommand = ["sleep", "3600"]', env=sandbox.core.env(True, "5s"))
        time.sleep(11)
        sandbox.core.next_beats()
        time.sleep(0.3)
        return wake_ups([running.pid], 4)


def wrapping(*wrapper: str) -> float:
    argv = [shutil.which(wrapper[0]) or wrapper[0], *wrapper[1:], "/bin/true"]
    return wall_seconds(lambda: os.waitpid(os.posix_spawn(argv[0], argv, os.environ), 0)) * 1e3


def beside_peers() -> Iterator[Row]:
    mine, other = medians(
        lambda: wrapping(PILLION, "run", "--"), lambda: wrapping("tini-static", "-s", "--"), rounds=1001
    )
    yield Row("Wrapping `/bin/true`", "ms", mine, "tini-static", other, 1.5)

    ours, supervisord = several_medians(
        lambda: life_of("pillion", 1), lambda: life_of("supervisord", 1), rounds=3
    )
    yield Row("Memory, 1 child", "MiB PSS", ours[1], "supervisord", supervisord[1], 1 / 5)
    for count in 100, 1000:
        ours, runit, supervisord = several_medians(
            lambda: life_of("pillion", count),
            lambda: life_of("runit", count),
            lambda: life_of("supervisord", count),
            rounds=3,
        )
        for peer, theirs in ("runit", runit), ("supervisord", supervisord):
            yield Row(f"Memory, {count:,} children", "MiB PSS", ours[1], peer, theirs[1], 1 / 2)
    yield Row("Start 1,000 children", "s", ours[0], "runit", runit[0], 1 / 2)
    yield Row("Stop 1,000 children", "s", ours[2], "runit", runit[2], 1 / 2)

    mine, other = medians(
        lambda: at_rest("pillion", crash_to_restart), lambda: at_rest("runit", crash_to_restart)
    )
    yield Row("Crash to restart", "ms", mine, "runit", other, 1)
    s6 = at_rest("s6", lambda fleet: wake_ups(fleet.own_processes(), 4))
    yield Row("Idle wake-ups between beats", "in 4 s", wake_ups_between_beats(), "s6", s6, 1)


def command_of(command: str) -> Job:
    def prepare(work: Workspace, count: int) -> Callable[[], float]:
        toml = "".join(f'[process.p{number}]\ncommand = ["sleep", "3600"]\n' for number in range(count))
        state = f"--state-dir=state-{count}"
        work.start("up", str(work.write(f"{count}.toml", toml)), state)
        work.status(state)
        return lambda: wall_seconds(lambda: work.run(command, state).check_returncode()) * 1e6 / count

    return prepare


def scaling() -> Iterator[Scaling]:
    for command in "status", "reload":
        yield scaled(f"`{command}`, 100 and 1,000 processes", "µs a process", 100, command_of(command))
