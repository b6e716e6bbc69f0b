"""The lines of programs that count aloud: "tick 3 of LIFE"."""

import re


def ticks(lines: list[str]) -> dict[str, list[int]]:
    """The numbers of each life, with the lives in order."""
    lives: dict[str, list[int]] = {}
    for line in lines:
        if found := re.search(r"tick (\d+) of (\w+)$", line):
            lives.setdefault(found[2], []).append(int(found[1]))
    return lives


def count_whole(numbers: list[int]) -> int:
    """How many there are, given that none is missing, repeated or out of order."""
    assert numbers == list(range(1, len(numbers) + 1))
    return len(numbers)
