"""A real terminal, whose screen a test can read."""

import shlex
import subprocess

from support.common import until
from support.pillion import Workspace


class Tmux:
    """It has a server of its own, which ends with the test."""

    def __init__(self, work: Workspace, *argv: str, rows: int = 24, columns: int = 100) -> None:
        self._work = work
        self._command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.sock"]
        work.spawn([*self._command, "-D"])
        until((work.dir / "tmux.sock").exists, "tmux")
        until(lambda: self._try("-N", "list-commands").returncode == 0, "tmux")
        self("new-session", "-d", "-x", str(columns), "-y", str(rows), shlex.join(argv))

    def _try(self, *args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self._command, *args], cwd=self._work.dir, env=self._work.env, capture_output=True, text=True
        )

    def __call__(self, *args: str) -> str:
        result = self._try(*args)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def screen(self, *flags: str) -> str:
        return self("capture-pane", "-p", *flags)

    def press(self, *keys: str) -> None:
        self("send-keys", *keys)

    def shows(self, *texts: str) -> str:
        """Waits for one row that has all of these, and gives it."""

        def row() -> str | None:
            return next(
                (row for row in self.screen().splitlines() if all(text in row for text in texts)), None
            )

        try:
            return until(row, f"{texts} on the screen")
        except AssertionError:
            print(self.screen())
            raise
