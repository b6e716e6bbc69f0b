"""Where the programs are, and how to wait."""

import os
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PILLION_BUILD", ROOT / "build")).resolve()
PILLION = str(BUILD / "pillion")
SANDBOX = str(BUILD / "pillion-sandbox")

# A sanitizer's own memory, threads and descriptors would be counted as Pillion's.
SANITIZED = bool(os.environ.get("PILLION_SANITIZED"))


class Polling:
    """In seconds. The tests of an emulated machine raise both."""

    pause = 0.01
    timeout = 60.0 if SANITIZED else 30.0


def until(condition: Callable[[], T | None], what: str = "", timeout: float | None = None) -> T:
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + (Polling.timeout if timeout is None else timeout)
    while True:
        if value := condition():
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what or condition}")
        time.sleep(Polling.pause)


def free_port() -> int:
    """A loopback port that stays in TIME_WAIT, so that the kernel gives it to no parallel test."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()):
            listener.accept()[0].close()
        return int(listener.getsockname()[1])


def proc_status(pid: int) -> dict[str, str]:
    """The fields of /proc/PID/status, or none if the process is gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def alive(pid: int) -> bool:
    return not proc_status(pid).get("State", "Z").startswith("Z")


def children_of(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def peak_memory_mib(pid: int) -> float:
    return int(proc_status(pid)["VmHWM"].split()[0]) / 1024
