"""A socket-activated service of Type=notify. It answers each line with what it knows of its surroundings."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

STATE = Path(os.environ["STATE_DIRECTORY"], "state.json")


def notify(text: str, *descriptors: int) -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.connect(os.environ["NOTIFY_SOCKET"].replace("@", "\0"))
        socket.send_fds(systemd, [text.encode()], descriptors)


def surroundings() -> dict[str, object]:
    pids = ["LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"]
    return {
        "own_pid": [os.environ[name] == str(os.getpid()) for name in pids],
        "sockets": os.environ["LISTEN_FDNAMES"],
        "watchdog": os.environ["WATCHDOG_USEC"],
        "credential": Path(os.environ["CREDENTIALS_DIRECTORY"], "password").read_text().strip(),
        "ignores_sigpipe": os.environ["IGNORED"],
        "starts": json.loads(STATE.read_text()),
    }


def main() -> None:
    signals = {signal.SIGTERM, signal.SIGHUP}
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    STATE.write_text(json.dumps(json.loads(STATE.read_text()) + 1 if STATE.exists() else 1))
    listener = socket.socket(fileno=3)
    listener.settimeout(0.05)
    notify("STATUS=loading")
    while not os.path.exists("/srv/loaded"):
        signal.sigtimedwait({signal.SIGUSR1}, 0.02)
    if "kept" not in os.environ["LISTEN_FDNAMES"]:
        notify("FDSTORE=1\nFDNAME=kept", os.memfd_create("kept"))
    notify(f"READY=1\nSTATUS=serving\nMAINPID={os.getpid()}")

    while (heard := signal.sigtimedwait(signals, 0)) is None or heard.si_signo != signal.SIGTERM:
        if heard:
            notify("STATUS=reloaded")
        if not os.path.exists("/srv/hang"):
            notify("WATCHDOG=1")
        try:
            with listener.accept()[0] as client:
                client.sendall(json.dumps(surroundings()).encode())
        except TimeoutError:
            pass
    notify("STOPPING=1")
    sys.exit(3 if signal.sigtimedwait(signals, 0.3) else 0)


main()
