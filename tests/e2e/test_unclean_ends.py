"""What the next Pillion says of the last one's death. Emptying the journal stands in for a power cut."""

import json
import os
import shutil
import signal
from collections.abc import Callable
from pathlib import Path

import pytest
from support.common import until
from support.otlp import Receiver
from support.pillion import Workspace
from support.sandbox import Sandbox

RUN = ["run", "--name", "app", "--state-dir", "state"]
MARK = "[pillion] resumed after an unclean end"


def segments(work: Workspace) -> list[Path]:
    return sorted(work.dir.glob("state/journal/app/*.log"))


def is_journalled(work: Workspace, text: str) -> bool:
    return any(text in segment.read_text() for segment in segments(work))


def test_only_a_run_that_was_cut_short_gets_the_mark(work: Workspace) -> None:
    pillion = work.start(*RUN, "--", "sh", "-c", "echo first; exec sleep 600")
    until(lambda: is_journalled(work, "first"), "the first line")
    pillion.kill()
    assert "unclean end" in work.run(*RUN, "--", "echo", "second").stderr
    assert work.run(*RUN, "--", "echo", "third").stderr == ""
    shown = work.run("logs", "--state-dir", "state").stdout
    assert shown.count(MARK) == 1 and shown.index("first") < shown.index(MARK) < shown.index("second")


@pytest.mark.parametrize("keeps_marker", [True, False])
def test_lines_that_core_has_and_the_journal_lost_lend_no_sequence(
    work: Workspace, sandbox: Sandbox, keeps_marker: bool
) -> None:
    core = sandbox.core
    server = [*RUN, "--start", "on-command", "--", "sh", "-c", "seq -f $$-%g 5; exec sleep 600"]
    # Core stores the lines, and Pillion never learns of it.
    with core.fault(containing='"message"', handle_first=True, hang=True):
        pillion = work.start(*server, env=core.env())
        core.start("app")
        core.has_line("-5")
        until(lambda: is_journalled(work, "-5"), "the lines")
        pillion.kill()
    first = core.messages()
    for segment in segments(work):
        segment.write_bytes(b"")
    if not keeps_marker:
        shutil.rmtree(work.dir / "state/journal")

    work.start(*server, env=core.env())
    until(lambda: sum(line.endswith("-5") for line in core.messages()) == 2, "the second life")
    between = core.messages()[len(first) : -5]
    assert len(between) == 1 + keeps_marker and between[-1].startswith(MARK)
    assert between[0].endswith("less any that it got before the restart") == keeps_marker
    assert core.line_counts()["conflicting"] == 0


def test_a_run_that_core_is_owed_gets_the_mark_in_its_own_execution(
    work: Workspace, sandbox: Sandbox
) -> None:
    core = sandbox.core
    job = [*RUN, "--type", "progressive", "--"]
    with core.outage():
        pillion = work.start(*job, "sh", "-c", "echo first; exec sleep 600", env=core.env(operator=True))
        until(lambda: is_journalled(work, "first"), "the first line")
        pillion.kill()
    assert work.run(*job, "echo", "second", env=core.env(operator=True)).returncode == 0
    cut, whole = core.process("app").executions
    assert (cut.state, whole.state) == ("failed", "idle")
    first, mark = core.messages(run_id=cut.run_id)
    assert first == "first" and mark.startswith(MARK)
    assert core.messages(run_id=whole.run_id)[0] == "second"


def test_the_lines_of_a_run_that_had_ended_are_counted(work: Workspace) -> None:
    work.run(*RUN, "--", "echo", "first")
    kept = {path: path.read_bytes() for path in work.dir.glob("state/journal/app/*")}
    work.run(*RUN, "--", "seq", "10")
    for path in work.dir.glob("state/journal/app/*"):
        path.unlink()
    for path, content in kept.items():
        path.write_bytes(content)
    work.run(*RUN, "--", "echo", "last")
    assert "dropped 11 lines" in work.run("logs", "--state-dir", "state").stdout


def test_after_a_reboot_otlp_has_a_new_instance(work: Workspace) -> None:
    with Receiver() as receiver:
        for word in ("first", "second"):
            work.run(*RUN, "--", "echo", word, env=receiver.env)
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        for path in work.dir.glob("state/state.json*"):
            path.write_text(path.read_text().replace(boot, "an earlier boot"))
        work.run(*RUN, "--", "echo", "third", env=receiver.env)
        ids = {record.body: record.resource["service.instance.id"] for record in receiver.records()}
    assert ids["first"] == ids["second"] != ids["third"]


class Pod:
    """A sidecar and its shim, started in the kubelet's order. Killing both stands in for a node's reboot."""

    def __init__(self, work: Workspace, env: dict[str, str], script: str, *flags: str) -> None:
        self._work, self._env = work, env
        self._shim = ["shim", "--link=link", "--name=app", *flags, "--", "sh", "-c", script]
        self.boot()

    def boot(self) -> None:
        self.sidecar = self._work.start("sidecar", "--link=link", "--socket=control", env=self._env)
        self._work.status("--socket=control")
        self.shim = self._work.start(*self._shim)

    def kill(self) -> None:
        self.sidecar.signal(signal.SIGSTOP)
        self.shim.kill()
        self.sidecar.kill()


@pytest.mark.parametrize(
    ("ending", "outcome"), [("exit 0", "idle"), ("exit 3", "failed"), ("sleep 600", "failed")]
)
def test_a_job_that_core_never_saw_acked_is_not_run_again_by_a_new_shim_and_sidecar(
    work: Workspace, sandbox: Sandbox, ending: str, outcome: str
) -> None:
    core = sandbox.core
    pod = Pod(work, core.env(), f"echo began >>runs; {ending}", "--type=progressive", "--start=on-command")
    core.process("app")
    with core.fault(containing='"ackToken":1', drop=True):
        run_id = core.start("app")
        until((work.dir / "runs").exists, "the run")
        state = "running" if "sleep" in ending else outcome
        until(
            lambda: any(
                f'"currentState": "{state}", "ackToken": 1' in json.dumps(beat.body) for beat in core.beats()
            ),
            "a beat that Core drops",
        )
        pod.kill()
    pod.boot()
    core.process("app", state=outcome, acked=True)
    core.next_beats(2)
    assert (work.dir / "runs").read_text() == "began\n"
    core.has_line(MARK if state == "running" else "that could not be kept for Core", run_id=run_id)


@pytest.mark.parametrize("spoil", [os.mkdir, os.mkfifo], ids=["fails", "hangs"])
def test_a_shim_starts_no_job_that_the_links_volume_has_not_taken(
    work: Workspace, sandbox: Sandbox, spoil: Callable[[Path], None]
) -> None:
    core = sandbox.core
    pod = Pod(work, core.env(), "echo began >>runs", "--type=progressive", "--start=on-command")
    core.process("app")
    core.next_beats(2)
    changes = work.dir / "link/state.json.changes"
    changes.unlink(missing_ok=True)
    spoil(changes)
    run_id = core.start("app")
    pod.shim.prints("not started, as it could be run twice")
    assert not (work.dir / "runs").exists()

    if changes.is_dir():
        core.process("app", state="failed", acked=False)
        core.has_line("not started, as it could be run twice", run_id=run_id)
        changes.rmdir()
        core.process("app", state="idle", acked=True)
        assert work.read("runs") == "began\n"


def test_a_new_shim_and_sidecar_tell_otlp_of_no_loss_that_there_was_not(work: Workspace) -> None:
    with Receiver() as receiver:
        pod = Pod(work, {"PILLION_OTLP_URL": receiver.url}, "echo life $$", "--type=progressive")
        assert pod.shim.wait() == 0 and pod.sidecar.stop() == 0
        pod.boot()
        assert pod.shim.wait() == 0 and pod.sidecar.stop() == 0
        bodies = [record.body for record in receiver.records("app")]
    assert [body[:4] for body in bodies] == ["life", "[pil"] * 2 and "dropped" not in "".join(bodies)


def test_cores_orders_hold_for_a_new_shim_and_sidecar(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    pod = Pod(work, core.env(), "echo life $$; exec sleep 600")
    core.process("app", state="running")
    core.stop("app")
    core.process("app", state="idle", acked=True)
    pod.kill()
    pod.boot()
    pod.shim.prints("stays idle")
    assert "life" not in pod.shim.out

    run_id = core.start("app")
    core.has_line("life", run_id=run_id)
    pod.kill()
    pod.boot()
    pod.shim.prints("life")
    core.has_line(pod.shim.out.strip(), run_id=run_id)
    stored = core.messages(run_id=run_id)
    assert sum(line.startswith("life") for line in stored) == 2 and MARK in stored[-2]
    assert core.line_counts()["conflicting"] == 0
