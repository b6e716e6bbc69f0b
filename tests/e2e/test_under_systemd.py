"""`pillion run` in front of a unit's command, with the test in systemd's place."""

import os
import signal
import socket
import subprocess
from collections.abc import Iterator

import pytest
from support.common import PILLION, children_of, until
from support.pillion import Running, Workspace
from support.sandbox import Sandbox

SPEAKER = """
import os, socket, sys
address = "\\0" + os.environ["NOTIFY_SOCKET"][1:]
print("up")
sys.stdout.flush()
for line in sys.stdin:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.connect(address)
        socket.send_fds(systemd, [line.strip().replace(";", "\\n").encode()], [0] if "FDSTORE" in line else [])
"""


class Manager:
    def __init__(self, work: Workspace, notify: socket.socket) -> None:
        self._work, self._notify = work, notify

    def start(self, *args: str, watchdog: str = "60000000") -> Running:
        own = "LISTEN_PID=$$ WATCHDOG_PID=$$ SYSTEMD_EXEC_PID=$$"
        env = {"NOTIFY_SOCKET": "@" + self._notify.getsockname()[1:].decode(), "WATCHDOG_USEC": watchdog}
        env |= {"LISTEN_FDS": "1", "LISTEN_FDNAMES": "http"}
        argv = ["sh", "-c", f'{own} exec "$@" 3</dev/zero', "sh", PILLION, "run", *args]
        return self._work.spawn(argv, env, stdin=subprocess.PIPE)

    def hears(self) -> tuple[str, int]:
        """The next message, and how many descriptors came with it."""
        text, descriptors, _, _ = socket.recv_fds(self._notify, 4096, 8)
        for descriptor in descriptors:
            os.close(descriptor)
        return text.decode(), len(descriptors)


@pytest.fixture
def manager(work: Workspace) -> Iterator[Manager]:
    work.write("speaker.py", SPEAKER)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
        notify.bind("")
        notify.settimeout(30)
        yield Manager(work, notify)


def say(pillion: Running, *messages: str) -> None:
    assert pillion.process.stdin
    pillion.process.stdin.write("".join(f"{message}\n" for message in messages).encode())
    pillion.process.stdin.flush()


def test_the_command_gets_what_systemd_meant_for_it_and_a_probe_does_not(
    work: Workspace, manager: Manager
) -> None:
    shown = "echo $LISTEN_PID $WATCHDOG_PID $SYSTEMD_EXEC_PID $LISTEN_FDS $LISTEN_FDNAMES $WATCHDOG_USEC"
    script = f"echo $$ >pid; readlink /proc/$$/fd/3; {shown}; exec sleep 600"
    pillion = manager.start(
        "--live", "env >draft; mv draft probe", "--live-interval", "20ms", "--", "sh", "-c", script
    )
    pillion.prints("http")
    assert pillion.out.split() == ["/dev/zero", *3 * [str(work.pid_in("pid"))], "1", "http", "60000000"]
    probe = until(lambda: work.read("probe"), "a probe")
    assert not [word for word in ("LISTEN_", "WATCHDOG_", "NOTIFY_") if word in probe]


def test_sockets_that_were_meant_for_another_process_are_not_handed_over(work: Workspace) -> None:
    assert "LISTEN_" not in work.run("run", "--", "env", env={"LISTEN_PID": "1", "LISTEN_FDS": "1"}).stdout


def test_what_the_command_says_is_relayed_and_nothing_is_added(manager: Manager) -> None:
    pillion = manager.start("--", "python3", "speaker.py", watchdog="30000")
    pillion.prints("up")
    flood = [f"STATUS={number}" for number in range(100)]
    say(pillion, *flood, "MAINPID=7;READY=1", "FDSTORE=1", "WATCHDOG=1", "STOPPING=1")
    assert [manager.hears()[0] for _ in flood] == flood
    rest = [manager.hears() for _ in range(4)]
    assert rest == [("READY=1", 0), ("FDSTORE=1", 1), ("WATCHDOG=1", 0), ("STOPPING=1", 0)]


def test_a_command_that_will_be_restarted_does_not_stop_the_unit(manager: Manager) -> None:
    say(manager.start("--restart", "always", "--", "python3", "speaker.py"), "STOPPING=1;STATUS=bye")
    assert manager.hears() == ("STATUS=bye", 0)


def test_pillion_stands_in_while_there_is_no_command(manager: Manager) -> None:
    manager.start("--start", "on-command", "--", "true", watchdog="30000")
    assert {manager.hears()[0] for _ in range(4)} == {"READY=1", "WATCHDOG=1"}


def test_with_a_ready_probe_pillion_speaks_for_the_command(manager: Manager) -> None:
    pillion = manager.start("--ready", "true", "--", "sh", "-c", "env; echo up; exec sleep 600")
    until(lambda: "READY=1" in manager.hears()[0], "readiness")
    pillion.prints("up")
    assert "LISTEN_FDS=1" in pillion.out and "WATCHDOG" not in pillion.out and "NOTIFY" not in pillion.out


def test_the_unit_ends_by_the_signal_that_killed_its_command(manager: Manager) -> None:
    assert manager.start("--", "sh", "-c", "kill -SEGV $$").process.wait() == -signal.SIGSEGV


def test_children_are_told_of_credentials_that_are_not_pillions(work: Workspace, sandbox: Sandbox) -> None:
    work.write("credentials/core-token", sandbox.core.token)
    env = {"CREDENTIALS_DIRECTORY": str(work.dir / "credentials"), "SYNAPSYS_CORE_URL": sandbox.core.url}
    assert "CREDENTIALS" not in work.run("run", "--", "env", env=env).stdout
    work.write("credentials/db", "secret")
    assert work.run("run", "--", "sh", "-c", "cat $CREDENTIALS_DIRECTORY/db", env=env).stdout == "secret"
    assert work.run("run", "--", PILLION, "run", "--name", "inner", "--", "true", env=env).returncode == 0
    assert "inner" not in [process.name for process in sandbox.core.processes()]


@pytest.mark.parametrize("whole_unit", [False, True])
def test_the_command_gets_each_of_systemds_signals_once(
    work: Workspace, manager: Manager, whole_unit: bool
) -> None:
    work.write(
        "count.py",
        "import os, signal\n"
        "signals = {signal.SIGHUP, signal.SIGTERM}\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, signals); print('up', flush=True)\n"
        "while (heard := signal.sigwaitinfo(signals)).si_signo != signal.SIGTERM: print('HUP', flush=True)\n"
        "print('TERM', signal.sigtimedwait(signals, 0.3))\n",
    )
    pillion = manager.start("--", "python3", "count.py")
    pillion.prints("up")
    others = children_of(pillion.pid) if whole_unit else []
    for number in signal.SIGHUP, signal.SIGTERM:
        for pid in pillion.pid, *others:
            os.kill(pid, number)
        pillion.prints(number.name.removeprefix("SIG"))
    assert (pillion.wait(), pillion.out) == (0, "up\nHUP\nTERM None\n")
    until(lambda: not work.survivors(), "nothing to be left")
