"""An interactive bash on a pseudo-terminal."""

import fcntl
import os
import pty
import struct
import termios

from support.common import PILLION, until
from support.pillion import Workspace


class Terminal:
    def __init__(self, work: Workspace) -> None:
        self._master, slave = pty.openpty()
        os.set_blocking(self._master, False)
        env = {"PS1": "", "TERM": "xterm", "PATH": f"{os.path.dirname(PILLION)}:{work.env['PATH']}"}
        shell = ["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"]
        self.shell = work.spawn(shell, env, stdin=slave, stdout=slave, stderr=slave, start_new_session=False)
        os.close(slave)
        self.screen = ""
        self.type("stty -echo; echo shell-$((1 + 1))\n")
        self.expect("shell-2")

    def type(self, keys: str) -> None:
        os.write(self._master, keys.encode())

    def expect(self, text: str) -> str:
        """Waits for the text. Gives what was shown since the last one, up to its end."""

        def shown() -> bool:
            try:
                self.screen += os.read(self._master, 65536).decode()
            except BlockingIOError:
                pass
            return text in self.screen

        try:
            until(shown, repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}; the terminal shows {self.screen!r}") from None
        before, _, self.screen = self.screen.partition(text)
        return before + text

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def hang_up(self) -> None:
        if self._master >= 0:
            os.close(self._master)
        self._master = -1
