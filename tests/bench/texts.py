"""Files of numbered log lines, in several styles."""

import json
import random
from collections.abc import Callable
from pathlib import Path

from support.pillion import Workspace

WORDS = "request user order cache miss took bytes from queue retry connection closed status upstream GET /api/v2".split()
SECRET = "correct-horse-battery"


def prose(chance: random.Random, size: int) -> str:
    return " ".join(chance.choices(WORDS, k=size // 3 + 1))[:size]


# What follows a line's number and a space, which take 9 bytes.
STYLES: dict[str, Callable[[random.Random], str]] = {
    "100-byte": lambda chance: prose(chance, 90),
    "10-byte": lambda chance: "",
    "10 KB": lambda chance: prose(chance, 9990),
    "JSON": lambda chance: json.dumps({"level": "info", "msg": prose(chance, 40), "ms": chance.random()}),
    "gunicorn": lambda chance: f"[2027-01-02 09:10:55 +0000] [{chance.randrange(9999)}] [INFO] {prose(chance, 48)}",
    "CJK": lambda chance: "".join(chr(chance.randrange(0x4E00, 0x9FFF)) for _ in range(30)),
    "coloured": lambda chance: f"\x1b[32mINFO\x1b[0m \x1b[2m{prose(chance, 20)}\x1b[0m {prose(chance, 47)}",
    "secret-bearing": lambda chance: prose(chance, 68)
    + " "
    + (SECRET if chance.random() < 0.05 else prose(chance, 21)),
}


def write_lines(work: Workspace, count: int, style: str = "100-byte") -> Path:
    chance = random.Random(count)
    bodies = [STYLES[style](chance).encode() for _ in range(997)]
    path = work.dir / f"{style}-{count}.txt"
    with path.open("wb") as file:
        file.writelines(b"%08d %b\n" % (number, bodies[number % 997]) for number in range(count))
    return path


def check_stored(segments: list[Path], count: int, column: int) -> None:
    """The rotated files hold an unbroken run of lines, up to the last. `column` is where the number is."""
    expected = None
    for text in (path.read_bytes() for path in segments):
        lines = text.partition(b"[pillion] ")[0].rpartition(b"\n")[0]
        if not lines:
            continue
        first, last = (
            int(line.split()[column]) for line in (lines.partition(b"\n")[0], lines.rpartition(b"\n")[2])
        )
        assert expected in (None, first) and last - first == lines.count(b"\n"), "lines were lost"
        expected = last + 1
    assert expected == count, "the last lines were lost"
