"""Prints the linker script that puts the code of an everyday Pillion side by side. Only for x86-64.

The kernel maps a program 64 KiB at a time, so code that is scattered keeps nearly all of the file resident.
Each function gets a breakpoint, and those that are reached in a few plain uses are listed.
"""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

TRACE_ME, PEEK_USER, POKE_USER, CONTINUE, DETACH, SET_OPTIONS = 0, 3, 6, 7, 17, 0x4200
FOLLOW_ALL, EXEC_EVENT = 0x10001E, 4  # Forks, threads and execs; and they die with this program.
ALL_TASKS = 0x40000000
INSTRUCTION_POINTER = 16 * 8
BREAKPOINT = b"\xcc"

PROJECT = """
[process.steady]
command = ["sleep", "600"]

[process.script]
command = "echo a line; echo another >&2; sleep 2; test -e again && kill $PPID; touch again; exit 1"
"""
USES = [["run", "--", "/bin/true"], ["up"], ["up", "--state-dir=state", "--console=json"]]
# These have one section for each object file, and not for each function.
ARCHIVES = ["libc.a", "libcrypto.a", "libgcc_eh.a"]

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long


def functions_in(file: str) -> list[tuple[str, int, str]]:
    """For each: the file or the archive's member, its address and its name."""
    listing = subprocess.run(["nm", "-A", "--defined-only", file], capture_output=True, text=True, check=True)
    rows = [line.replace(":", " ").split()[-4:] for line in listing.stdout.splitlines()]
    return [(row[0], int(row[1], 16), row[3]) for row in rows if len(row) == 4 and row[2] in "tTWi"]


def reached(argv: list[str], addresses: set[int]) -> list[int]:
    pid = os.fork()
    if pid == 0:
        for stream in 1, 2:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        ptrace(TRACE_ME, 0, 0, 0)
        os.execve(argv[0], argv, {"PATH": os.defpath, "HOME": os.getcwd()})
    os.waitpid(pid, 0)
    ptrace(SET_OPTIONS, pid, 0, FOLLOW_ALL)
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    base = int(next(line for line in maps if line.endswith(argv[0])).split("-")[0], 16)
    memory = os.open(f"/proc/{pid}/mem", os.O_RDWR)
    original = {address: os.pread(memory, 1, base + address) for address in addresses}
    for address in addresses:
        os.pwrite(memory, BREAKPOINT, base + address)

    seen: list[int] = []
    ptrace(CONTINUE, pid, 0, 0)
    while True:
        task, status = os.waitpid(-1, ALL_TASKS)
        if not os.WIFSTOPPED(status):
            if task == pid:
                return seen
            continue
        number, event = os.WSTOPSIG(status), status >> 16
        if number == signal.SIGTRAP and not event:
            address = ptrace(PEEK_USER, task, INSTRUCTION_POINTER, 0) - 1 - base
            os.pwrite(memory, original[address], base + address)
            ptrace(POKE_USER, task, INSTRUCTION_POINTER, base + address)
            seen.append(address)
        is_ours = number in (signal.SIGTRAP, signal.SIGSTOP)
        ptrace(DETACH if event == EXEC_EVENT else CONTINUE, task, 0, 0 if is_ours else number)


def main() -> None:
    program = os.path.realpath(sys.argv[1])
    names: dict[int, list[str]] = defaultdict(list)
    for _, address, name in functions_in(program):
        names[address].append(name)
    members: dict[str, str] = {}
    for archive in ARCHIVES:
        path = subprocess.check_output(["c++", f"-print-file-name={archive}"], text=True).strip()
        members |= {name: f"*{archive}:{member}(.text .text.*)" for member, _, name in functions_in(path)}

    print("/* Written by ./dev order. A name that has gone is harmless. */\nSECTIONS { .text.everyday : {")
    print("*(.text.startup .text.startup.*) *crt*.o(.text)")
    listed: set[str] = set()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("pillion.toml").write_text(PROJECT)
        for use in USES:
            found = {name for address in reached([program, *use], set(names)) for name in names[address]}
            lines = {members.get(name, f"*(.text.{name})") for name in found}
            print(*sorted(lines - listed), sep="\n")
            listed |= lines
    print("} } INSERT BEFORE .text;")


if __name__ == "__main__":
    main()
