import signal
from collections.abc import Iterator
from pathlib import Path

import pytest
from support.fleet import Fleet
from support.jobs import Job
from support.otlp import Receiver
from support.pillion import Workspace
from support.sandbox import Sandbox


@pytest.fixture(scope="session", autouse=True)
def default_signals() -> None:
    """Under nohup or in the background some signals are ignored, which the programs tested would inherit."""
    for number in (
        signal.SIGHUP,
        signal.SIGINT,
        signal.SIGQUIT,
        signal.SIGTSTP,
        signal.SIGTTIN,
        signal.SIGTTOU,
    ):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def work(tmp_path: Path) -> Iterator[Workspace]:
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.close()


@pytest.fixture
def sandbox() -> Iterator[Sandbox]:
    with Sandbox() as running:
        yield running


@pytest.fixture
def otlp() -> Iterator[Receiver]:
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def fleet(sandbox: Sandbox, work: Workspace) -> Iterator[Fleet]:
    yield Fleet(work, sandbox)
    assert not work.read("overlaps"), "an id was alive twice"


@pytest.fixture
def job(sandbox: Sandbox, work: Workspace) -> Job:
    return Job(work, sandbox.core)
