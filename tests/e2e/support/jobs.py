"""Runs a job as cron would, and reads its record in Core."""

import subprocess

from support.common import until
from support.pillion import Running, Workspace
from support.sandbox import Core

NOTE = "[pillion] "

Record = list[tuple[str, list[str]]]


def waiting_for(file: str) -> str:
    """Shell code that ends once the file exists."""
    return f"until [ -e {file} ]; do sleep .02; done"


def numbers(count: int) -> list[str]:
    """What `seq` prints."""
    return [str(number) for number in range(1, count + 1)]


def output_of(core: Core, name: str, run_id: int | None = None) -> list[str]:
    """The stored lines, less Pillion's own."""
    return [line for line in core.messages(name, run_id) if not line.startswith(NOTE)]


class Job:
    """A job with operator credentials, and so with the default state directory."""

    name = "job"

    def __init__(self, work: Workspace, core: Core) -> None:
        self._work, self._core = work, core
        self.env = core.env(operator=True)

    def _argv(self, script: str, flags: tuple[str, ...]) -> list[str]:
        return ["run", "--name", self.name, "--type", "progressive", *flags, "--", "sh", "-c", script]

    def run(self, script: str, *flags: str) -> subprocess.CompletedProcess[str]:
        return self._work.run(*self._argv(script, flags), env=self.env)

    def start(self, script: str, *flags: str) -> Running:
        return self._work.start(*self._argv(script, flags), env=self.env)

    def hold(self, word: str, code: int = 0) -> Running:
        """Starts a run that prints the word, and exits once there is a file of that name."""
        running = self.start(f"echo {word}; {waiting_for(word)}; exit {code}")
        until(lambda: word in running.out, word)
        return running

    def let_go(self, file: str) -> None:
        """Ends the run that waits for this file."""
        self._work.write(file, "")

    def record(self) -> Record:
        """The state and the output of each execution, oldest first."""
        runs = self._core.process(self.name).executions
        return [(run.state, output_of(self._core, self.name, run.run_id)) for run in runs]

    def has_record(self, expected: Record) -> None:
        """Waits for it."""
        try:
            until(lambda: self.record() == expected)
        except AssertionError:
            raise AssertionError(f"Core has {self.record()}, not {expected}") from None
