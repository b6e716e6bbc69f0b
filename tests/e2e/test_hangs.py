"""A file that hangs holds up only what needs it."""

import fcntl
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.common import until
from support.pillion import Workspace
from support.sandbox import Sandbox

OTHER = '[process.other]\ncommand = "sleep 600"\n'


@contextmanager
def hanging(path: Path) -> Iterator[None]:
    """Whoever opens the file waits, as on a mount whose server has gone."""
    previous = signal.signal(signal.SIGIO, lambda *_: None)
    with path.open() as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield
    signal.signal(signal.SIGIO, previous)


def test_a_program_that_hangs_in_loading_holds_up_nothing_else(work: Workspace, sandbox: Sandbox) -> None:
    program = Path(shutil.copy("/bin/sleep", work.dir))
    stuck = "".join(f'[process.{name}]\ncommand = ["./sleep", "600"]\n' for name in ("slow", "stopped"))
    probed = OTHER + 'live = { exec = ["./sleep", "0"], interval = "10ms", timeout = "50ms", failures = 1 }\n'
    with hanging(program):
        work.up(stuck + probed, env=sandbox.core.env(interval="100ms"))
        assert "slow to load" in work.process("slow", ready=False, state="running")["detail"]
        sandbox.core.next_beats(5)
        assert work.run("stop", "stopped").stdout == "stopped stopped\n"
    assert work.process("slow", ready=True)["restarts"] == 0
    assert work.process("other", ready=True)["restarts"] == 0


def test_a_probe_that_was_slow_to_load_has_its_whole_timeout(work: Workspace, sandbox: Sandbox) -> None:
    probe = (
        'exec = ["./sh", "-c", "sleep 1.5; touch passed"], interval = "10ms", timeout = "3s", failures = 1'
    )
    with hanging(Path(shutil.copy("/bin/sh", work.dir))):
        work.up(f"{OTHER}live = {{ {probe} }}\n", env=sandbox.core.env(interval="100ms"))
        work.process("other", ready=True)
        sandbox.core.next_beats(20)
    until((work.dir / "passed").exists)
    assert work.process("other", ready=True)["restarts"] == 0


def test_term_ends_a_run_whose_program_hangs_in_loading(work: Workspace) -> None:
    with hanging(Path(shutil.copy("/bin/sleep", work.dir))):
        pillion = work.start("run", "--socket", "control", "--", "./sleep", "600")
        work.process("sleep", "--socket", "control", state="running")
        assert pillion.stop() == 137


def test_a_program_that_fails_after_it_hung_says_why(work: Workspace) -> None:
    script = work.write("script", "#!/nowhere/sh\n")
    script.chmod(0o755)
    with hanging(script):
        pillion = work.start("run", "--socket", "control", "--", "./script")
        work.process("script", "--socket", "control", state="running")
    assert pillion.wait() == 127 and "interpreter was not found" in pillion.err


def test_a_reload_that_hangs_changes_nothing_and_the_next_one_works(
    work: Workspace, sandbox: Sandbox
) -> None:
    work.up(OTHER, env=sandbox.core.env(interval="100ms"))
    pid = work.process("other", ready=True)["pid"]
    os.mkfifo(work.dir / "fifo")
    work.write("pillion.toml", OTHER + 'env_file = "fifo"')
    reload = work.start("reload")
    sandbox.core.next_beats(10)
    assert work.process("other")["pid"] == pid
    assert reload.wait() == 1 and "FIFO" in reload.err and "nothing was changed" in reload.err
    work.write("pillion.toml", OTHER)
    assert work.run("reload").stdout == "reloaded: no process changed\n"


def test_a_token_file_that_hangs_costs_no_beat(work: Workspace, sandbox: Sandbox) -> None:
    token = work.write("token", sandbox.core.token)
    work.up(OTHER, "--core-token-file", "token", env=sandbox.core.env(interval="100ms"))
    sandbox.core.beats(2)
    os.mkfifo(work.dir / "fifo")
    (work.dir / "fifo").rename(token)
    sandbox.core.next_beats(10)
    until(lambda: work.status()["core"]["reachable"] is True, "Core to take the last token")
