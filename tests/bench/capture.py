"""What it costs to store and to show a child's output."""

import shutil
import subprocess
from collections.abc import Callable, Iterator

from measure import (
    CPU_A_LINE,
    Job,
    Row,
    Scaling,
    cpu_until_exit,
    fed_by,
    medians,
    scaled,
    scratch,
    wall_seconds,
)
from support.common import PILLION, until
from support.pillion import Workspace
from texts import SECRET, STYLES, check_stored, write_lines


def journal(work: Workspace, producer: list[str], count: int, *flags: str) -> float:
    shutil.rmtree(work.dir / "state", ignore_errors=True)
    running = work.start("run", "--state-dir=state", "--console=off", "--name=app", *flags, "--", *producer)
    spent = cpu_until_exit(running)
    check_stored(
        sorted((work.dir / "state/journal/app").iterdir(), key=lambda path: int(path.stem)), count, 3
    )
    return spent * 1e6 / count


def s6_log(work: Workspace, producer: list[str], count: int) -> float:
    """Timestamps, the largest files that it allows, and as much kept as in the journal."""
    shutil.rmtree(work.dir / "s6", ignore_errors=True)
    spent = cpu_until_exit(fed_by(work, producer, ["s6-log", "-b", "n15", "s16777215", "T", "./s6"]))
    check_stored([*sorted((work.dir / "s6").glob("@*")), work.dir / "s6/current"], count, 2)
    return spent * 1e6 / count


def beside_peers() -> Iterator[Row]:
    count = 5_000_000
    with scratch() as work:
        path = write_lines(work, count)
        bulk = ["cat", str(path)]
        trickle = ["dd", f"if={path}", "ibs=1000000", "obs=100", "status=none"]
        for name, producer, target in [("in bulk", bulk, 1 / 4), ("one `write` a line", trickle, 1 / 2)]:
            ours, theirs = medians(
                lambda: journal(work, producer, count), lambda: s6_log(work, producer, count)
            )
            yield Row(f"5M 100-byte lines to the journal, {name}", CPU_A_LINE, ours, "s6-log", theirs, target)

        ours, theirs = medians(
            lambda: cpu_until_exit(work.start("run", "--", *bulk, stdout=subprocess.DEVNULL)) * 1e3,
            lambda: cpu_until_exit(fed_by(work, bulk, ["cat"])) * 1e3,
        )
        yield Row("`run` passing 500 MB through, Core off", "ms CPU", ours, "cat", theirs, 1)

    with scratch() as work:
        journal(work, ["cat", str(write_lines(work, 1_600_000))], 1_600_000)
        grep = ["grep", "-rh", "01234567", "state/journal"]

        def search(argv: list[str]) -> float:
            def run() -> None:
                assert (
                    subprocess.run(argv, cwd=work.dir, env=work.env, capture_output=True).stdout.count(b"\n")
                    == 1
                )

            return wall_seconds(run) * 1e3

        ours, theirs = medians(
            lambda: search([PILLION, "logs", "--state-dir=state", "--grep=01234567"]), lambda: search(grep)
        )
        yield Row("Finding a word in a journal of 218 MB", "ms", ours, "GNU grep", theirs, 1 / 2)


def journal_of(style: str, *flags: str) -> Job:
    def prepare(work: Workspace, count: int) -> Callable[[], float]:
        producer = ["cat", str(write_lines(work, count, style))]
        return lambda: journal(work, producer, count, *flags)

    return prepare


def console_of(mode: str) -> Job:
    def prepare(work: Workspace, count: int) -> Callable[[], float]:
        argv = ["run", f"--console={mode}", "--socket=s", "--", "cat", str(write_lines(work, count))]

        def cost() -> float:
            running = work.start(*argv, stdout=subprocess.PIPE)
            counter = work.spawn(["wc", "-l"], stdin=running.process.stdout)
            spent = cpu_until_exit(running)
            assert counter.wait() == 0 and int(counter.out) >= count
            return spent * 1e6 / count

        return cost

    return prepare


def noisy_children(work: Workspace, count: int) -> Callable[[], float]:
    path = write_lines(work, count // 100)
    names = [f"p{number}" for number in range(100)]
    toml = "".join(f'[process.{name}]\ncommand = ["cat", "{path}"]\ntype = "progressive"\n' for name in names)
    file = work.write(
        f"{count}.toml", toml + f'[process.end]\ncommand = "true"\nessential = true\nafter = {names}'
    )

    def cost() -> float:
        shutil.rmtree(work.dir / "state", ignore_errors=True)
        return cpu_until_exit(work.start("up", str(file), "--state-dir=state", "--console=off")) * 1e6 / count

    return cost


def reading_back(*flags: str) -> Job:
    def prepare(work: Workspace, count: int) -> Callable[[], float]:
        state = f"--state-dir=state-{count}"
        script = f"cat '{write_lines(work, count)}'; echo end; exec sleep 3600"
        work.start("run", state, "--console=off", "--", "sh", "-c", script)
        until(lambda: work.run("logs", state, "-n", "1").stdout.endswith("end\n"), "the journal to fill")
        return lambda: wall_seconds(lambda: work.run("logs", state, *flags).check_returncode()) * 1e3

    return prepare


def scaling() -> Iterator[Scaling]:
    for style in STYLES:
        flags = [f"--env=KEY={SECRET}", "--mask=KEY"] if style == "secret-bearing" else []
        name = f"Journal, {style} lines" + (", masked" if flags else "")
        yield scaled(name, CPU_A_LINE, 2_000 if style == "10 KB" else 200_000, journal_of(style, *flags))
    yield scaled("Journal, 100 noisy children", CPU_A_LINE, 200_000, noisy_children)
    for mode in ["raw", "prefix", "json"]:
        yield scaled(f"Console `{mode}`", CPU_A_LINE, 200_000, console_of(mode))
    yield scaled(
        "`logs -n 100` on a journal of 25 MB, and a full one", "ms", 190_000, reading_back("-n", "100")
    )
