"""Lines go at the pace that Core can take, and hold up neither states, other lines nor other workers."""

import re
import signal

import pytest
from support.common import SANITIZED, until
from support.jobs import Job, numbers, output_of, waiting_for
from support.pillion import Workspace
from support.sandbox import Core, Sandbox
from support.sandbox_types import Call

# Under a sanitizer the sandbox is a slow Core itself.
FLOOD = 20_000 if SANITIZED else 200_000


def lines_in(beat: Call) -> int:
    return len(beat.body.get("logs") or [])


def first_beat_with(core: Core, state: str) -> Call:
    return next(
        beat for beat in core.beats() if any(p["currentState"] == state for p in beat.body["processes"])
    )


@pytest.mark.slow
@pytest.mark.parametrize("cost", [0.001, 0.002, 0.003])
def test_a_slow_core_gets_a_failed_jobs_outcome_and_every_line(
    job: Job, sandbox: Sandbox, cost: float
) -> None:
    core = sandbox.core
    core.configure(line_cost=cost, roll_back=True)
    pillion = job.start("seq 5000; exit 1")
    core.process("job", state="failed")
    assert core.line_counts()["stored"] < 2500
    assert (pillion.wait(90), pillion.err) == (1, "")
    assert job.record() == [("failed", numbers(5000))]
    assert "exited with status 1" in core.messages()[-1]
    assert {beat.status for beat in core.beats()} == {200}


def test_batches_start_small_and_a_fast_core_gets_a_whole_flood(job: Job, sandbox: Sandbox) -> None:
    result = job.run(f"seq {FLOOD}", "--console", "off")
    assert (result.returncode, result.stderr) == (0, "")
    *output, last = sandbox.core.messages()
    assert output == numbers(FLOOD)
    assert "exited with status 0" in last
    sizes = [size for size in map(lines_in, sandbox.core.beats()) if size]
    assert sizes[0] <= 100 and max(sizes) >= (100 if SANITIZED else 1000)


@pytest.mark.parametrize("cut_by", ["timeout", "signal"])
def test_a_delivery_cut_short_ends_with_a_gap_and_the_last_lines(
    job: Job, sandbox: Sandbox, cut_by: str
) -> None:
    core = sandbox.core
    core.configure(line_cost=0.002, roll_back=True)
    job.env["SYNAPSYS_REQUEST_TIMEOUT"] = "3s"
    flags = ["--shutdown-timeout", "8s" if SANITIZED else "3s"] if cut_by == "timeout" else []
    pillion = job.start(f"seq {FLOOD}; exit 1", "--console", "off", *flags)
    core.process("job", state="failed")
    if cut_by == "signal":
        until(lambda: core.line_counts()["stored"])
        pillion.signal(signal.SIGTERM)
    assert pillion.wait() == 1

    *messages, last = core.messages()
    assert "exited with status 1" in last
    ((at, gap),) = [
        (at, m) for at, text in enumerate(messages) if (m := re.search(r"dropped (\d+) lines", text))
    ]
    everything = numbers(FLOOD)
    assert messages[:at] == everything[:at]
    assert messages[at + 1 :] == everything[at + int(gap[1]) :] != []
    assert core.process("job").state == "failed"


def test_a_state_and_an_ack_never_wait_behind_lines(work: Workspace, sandbox: Sandbox) -> None:
    core = sandbox.core
    core.configure(line_cost=0.002, roll_back=True)
    toml = f"""
        [process.loud]
        command = "seq 100000; {waiting_for('go')}; exit 1"
        restart = "never"
        [process.other]
        command = "exec sleep 600"
        """
    pillion = work.up(toml, "--console", "off", env=core.env(operator=True))
    until(lambda: core.line_counts()["stored"] > 200)
    work.write("go", "")
    core.process("loud", state="failed")
    assert lines_in(first_beat_with(core, "failed")) == 0
    core.process("other", state="running", acked=True)
    core.stop("other")
    core.process("other", state="idle", acked=True)
    assert core.line_counts()["stored"] < 10_000
    pillion.kill()


@pytest.mark.parametrize("hang", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_line_that_core_always_fails_on_holds_up_no_other(
    work: Workspace, sandbox: Sandbox, hang: bool
) -> None:
    core = sandbox.core
    script = f"seq 100; echo poison; seq 101 200; {waiting_for('go')}; echo later; exec sleep 600"
    env = core.env(operator=True, interval="200ms") | {"SYNAPSYS_REQUEST_TIMEOUT": "500ms"}
    with core.poison("poison", hang=hang):
        work.start("run", "--name", "app", "--", "sh", "-c", script, env=env)
        until(lambda: output_of(core, "app") == numbers(200), "the lines around it", timeout=60)
        work.write("go", "")
        core.has_line("later")
    core.has_line("poison")
    assert output_of(core, "app") == [*numbers(100), "poison", *numbers(200)[100:], "later"]


@pytest.mark.parametrize("hang", [False, True])
def test_such_a_line_costs_a_job_neither_its_outcome_nor_its_other_lines(
    job: Job, sandbox: Sandbox, hang: bool
) -> None:
    sandbox.core.poison("poison", hang=hang)
    job.env |= {"SYNAPSYS_REQUEST_TIMEOUT": "500ms", "SYNAPSYS_HEARTBEAT_INTERVAL": "200ms"}
    assert job.run("echo before; echo poison; echo after; exit 1").returncode == 1
    assert sandbox.core.process("job").state == "failed"
    job.hold("next")
    job.has_record([("failed", ["before", "after"]), ("running", ["next"])])


@pytest.mark.slow
@pytest.mark.parametrize("interval", ["1s", "5s"])
def test_a_quiet_worker_beside_four_loud_ones_is_never_late(
    work: Workspace, sandbox: Sandbox, interval: str
) -> None:
    core = sandbox.core
    core.configure(line_cost=0.002, roll_back=True)
    env = core.env(operator=True, interval=interval)
    work.start("run", "--name", "quiet", "--", "sleep", "600", env=env)
    quiet = core.process("quiet", state="running", acked=True).worker
    flood = ["--console", "off", "--", "sh", "-c", "seq 100000; exec sleep 600"]
    loud = [work.start("run", "--name", f"loud{number}", *flood, env=env) for number in range(4)]

    def has_stored_enough() -> bool:
        assert core.is_active(quiet)
        return core.line_counts()["stored"] > 8000

    until(has_stored_enough, "the loud workers' lines", timeout=100)
    assert all(core.process(f"loud{number}").executions[0].lines > 500 for number in range(4))
    sizes = sorted(size for size in map(lines_in, core.beats()) if size)
    assert sizes[len(sizes) // 2] * 0.002 <= 0.15
    for pillion in loud:
        pillion.kill()
