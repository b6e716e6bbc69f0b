"""A program that counts to a million through any number of kills."""

import re

from support.pillion import Workspace

# Each life goes on after the last line that the journal holds, so a million end up there in all.
COUNTER = """
import glob, os, sys, time
last = 0
for path in glob.glob("state/**/*.log", recursive=True):
    for line in open(path, errors="replace").read().split("\\n")[:-1][-200:]:
        if " F n " in line:
            last = max(last, int(line.split()[-1]))
for first in range(last + 1, 1_000_001, 500):
    sys.stdout.write("".join(f"n {os.getpid()} {n}\\n" for n in range(first, min(first + 500, 1_000_001))))
    sys.stdout.flush()
    time.sleep(0.005)
print("done in life", os.environ.get("LIFE"), flush=True)
time.sleep(600)
"""


def journalled(work: Workspace) -> list[str]:
    text = "".join(path.read_text() + "\0\n" for path in sorted(work.dir.glob("state/**/*.log")))
    return re.findall(r" F (n \d+ \d+)\n", text)
