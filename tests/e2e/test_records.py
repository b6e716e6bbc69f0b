"""Each run has its own execution in Core, with its own lines and outcome, whatever comes between."""

import json
import shutil
import time
from pathlib import Path

import pytest
from support.common import free_port, until
from support.jobs import Job, waiting_for
from support.pillion import Workspace
from support.sandbox import BEAT, Sandbox, fetch

MOST_OWED = 256
FAILED_THEN_GOOD = [("failed", ["first"]), ("idle", ["second"])]
FAILS_ONCE = """
    [process.job]
    command = "if [ -e tried ]; then echo second; else touch tried; echo first; exit 1; fi"
    type = "progressive"
    start = "on-command"
    """


def default_state(work: Workspace) -> Path:
    return Path(work.env["HOME"], ".local/state/pillion")


def files_holding(text: str, folder: Path) -> list[Path]:
    def holds(path: Path) -> bool:
        try:
            return path.is_file() and text.encode() in path.read_bytes()
        except FileNotFoundError:
            return False

    return list(filter(holds, folder.rglob("*")))


@pytest.mark.parametrize("key", ["Status", "status"])
def test_either_spelling_of_health_passes(work: Workspace, sandbox: Sandbox, key: str) -> None:
    sandbox.core.fault(path="/api/health", status=200, body=json.dumps({key: "ok"}))
    doctor = work.run("doctor", env=sandbox.core.env())
    assert doctor.returncode == 0, doctor.stdout + doctor.stderr
    result = work.run("run", "--fail-fast", "--", "echo", "ran", env=sandbox.core.env())
    assert (result.returncode, result.stdout) == (0, "ran\n")


@pytest.mark.parametrize("state_dir", [(), ("--state-dir", "none")], ids=["kept", "none"])
def test_a_missed_beat_erases_no_failure(job: Job, sandbox: Sandbox, state_dir: tuple[str, ...]) -> None:
    assert job.run("echo first; exit 1", *state_dir).returncode == 1
    sandbox.core.fault(path=BEAT, times=1, status=503)
    second = job.start(f"echo second; {waiting_for('go')}", *state_dir)
    job.has_record([("failed", ["first"]), ("running", ["second"])])
    job.let_go("go")
    assert second.wait() == 0
    assert job.record() == FAILED_THEN_GOOD


def test_a_short_run_that_misses_its_beat_follows_with_the_next(job: Job, sandbox: Sandbox) -> None:
    job.run("echo first; exit 1")
    with sandbox.core.fault(path=BEAT, times=1, status=503):
        assert job.run("echo second").returncode == 0
    assert job.record()[0] == ("failed", ["first"])
    job.run("echo third; exit 1")
    assert job.record() == [*FAILED_THEN_GOOD, ("failed", ["third"])]


@pytest.mark.parametrize("state_dir", [(), ("--state-dir", "none")], ids=["kept", "none"])
def test_a_refused_login_erases_no_failure(job: Job, sandbox: Sandbox, state_dir: tuple[str, ...]) -> None:
    job.run("echo first; exit 1", *state_dir)
    with sandbox.core.fault(path="/api/auth/login", status=401):
        assert job.run("echo second", *state_dir).returncode == 0
    assert job.record() == [("failed", ["first"])]
    job.run("echo third", *state_dir)
    kept = FAILED_THEN_GOOD[:1] if state_dir else FAILED_THEN_GOOD
    assert job.record() == [*kept, ("idle", ["third"])]


def test_a_run_is_opened_in_a_core_without_authentication(job: Job, sandbox: Sandbox) -> None:
    sandbox.core.configure(operator_auth=False)
    assert job.run("echo first; exit 1").stderr == ""
    assert job.run("echo second").stderr == ""
    assert job.record() == FAILED_THEN_GOOD


@pytest.mark.parametrize("others, most_listed", [("old", 1), ("nightly", 100)])
def test_a_run_is_opened_without_listing_every_process(
    job: Job, sandbox: Sandbox, others: str, most_listed: int
) -> None:
    core = sandbox.core
    job.env["SYNAPSYS_WORKER_NAME"] = "nightly"
    job.run("echo first; exit 1")
    beat = core.beats()[-1].body | {"logs": []}
    headers = {"Authorization": f"Bearer {core.token}", "Content-Type": "application/json"}
    for number in range(300):
        body = json.dumps(beat).replace("nightly", f"{others}-{number}").encode()
        assert fetch(core.url + BEAT, "POST", body, headers).status == 200
    assert len(core.processes()) == 301

    job.run("echo second")
    runs = core.process("job", worker="nightly").executions
    assert [(run.state, core.messages("job", run.run_id)[0]) for run in runs] == [
        ("failed", "first"),
        ("idle", "second"),
    ]
    assert not [call for call in core.calls("/api/processes") if call.method == "GET"]
    assert max(len(call.reply["processOverviews"]) for call in core.calls("/api/state")) == most_listed


def test_two_quick_runs_have_an_execution_each(work: Workspace, job: Job) -> None:
    work.up(FAILS_ONCE, env=job.env)
    work.process("job")
    work.run("start", "job")
    work.process("job", state="failed")
    work.run("start", "job")
    job.has_record(FAILED_THEN_GOOD)


def test_runs_in_an_outage_follow_when_core_is_back(work: Workspace, sandbox: Sandbox, job: Job) -> None:
    toml = """
        [process.job]
        command = "echo >> runs; n=$(wc -l < runs); echo run $n; exit $((n % 2))"
        type = "progressive"
        start = "on-command"
        """
    work.up(toml, env=job.env)
    sandbox.core.process("job")
    with sandbox.core.outage():
        for number in (1, 2, 3):
            work.run("start", "job")
            until(lambda: len(work.read("runs")) == number)
            work.process("job", pid=None)
        assert work.process("job")["runs_waiting"] == 3
    job.has_record([("failed", ["run 1"]), ("idle", ["run 2"]), ("failed", ["run 3"])])
    assert len(work.read("runs")) == 3


def test_a_start_in_core_just_after_a_run_is_another_run(work: Workspace, sandbox: Sandbox, job: Job) -> None:
    work.up(FAILS_ONCE, env=job.env)
    sandbox.core.next_beats(2)
    with sandbox.core.outage():
        work.run("start", "job")
        work.process("job", state="failed")
        sandbox.core.start("job")
    job.has_record(FAILED_THEN_GOOD)
    sandbox.core.process("job", acked=True)


@pytest.mark.parametrize("is_known", [False, True])
def test_the_next_pillion_delivers_the_runs_of_an_outage(job: Job, sandbox: Sandbox, is_known: bool) -> None:
    if is_known:
        job.run("echo before; exit 1")
    with sandbox.core.outage():
        assert [job.run(f"echo run {code}; exit {code}").returncode for code in (0, 1, 2)] == [0, 1, 2]
    job.run("echo after")
    missed = [("idle", ["run 0"]), ("failed", ["run 1"]), ("failed", ["run 2"])]
    assert job.record() == [("failed", ["before"])] * is_known + missed + [("idle", ["after"])]


def test_a_run_that_died_with_its_pillion_is_recorded_as_failed(
    work: Workspace, job: Job, sandbox: Sandbox
) -> None:
    with sandbox.core.outage():
        first = job.hold("first")
        until(lambda: files_holding(" F first", default_state(work)), "the line in the journal")
        until(lambda: files_holding("owed", default_state(work)), "the run in the saved state")
        first.kill()
    job.run("echo second")
    assert job.record() == FAILED_THEN_GOOD


def test_an_overlapping_run_that_ends_first_follows_the_other(job: Job, sandbox: Sandbox) -> None:
    first = job.hold("first", 1)
    sandbox.core.has_line("first")
    second = job.run("echo second")
    assert (second.returncode, second.stdout) == (0, "second\n")
    assert job.record() == [("running", ["first"])]
    job.let_go("first")
    assert first.wait() == 1
    assert job.record() == FAILED_THEN_GOOD


def test_an_overlapping_run_that_is_killed_is_marked(work: Workspace, job: Job, sandbox: Sandbox) -> None:
    first = job.hold("first")
    sandbox.core.has_line("first")
    second = job.hold("second")
    until(lambda: files_holding(" F second", default_state(work)), "its line")
    second.kill()
    job.let_go("first")
    assert first.wait() == 0
    assert job.record() == [("idle", ["first"]), ("failed", ["second"])]
    assert "resumed after an unclean end" in sandbox.core.messages()[-1]


def test_an_overlapping_run_that_ends_last_delivers_itself(job: Job, sandbox: Sandbox) -> None:
    first = job.hold("first")
    sandbox.core.has_line("first")
    second = job.hold("second", 3)
    job.let_go("first")
    assert first.wait() == 0
    assert job.record() == [("idle", ["first"])]
    job.let_go("second")
    assert second.wait() == 3
    assert job.record() == [("idle", ["first"]), ("failed", ["second"])]


@pytest.mark.parametrize("endings", ["second third first", "third second first", "first second third"])
def test_three_runs_at_once(work: Workspace, job: Job, sandbox: Sandbox, endings: str) -> None:
    codes = {"first": 1, "second": 0, "third": 2}
    runs = {word: job.hold(word, code) for word, code in codes.items()}
    sandbox.core.has_line("first")
    for word in endings.split():
        job.let_go(word)
        assert runs[word].wait() == codes[word]
    assert job.record() == [*FAILED_THEN_GOOD, ("failed", ["third"])]
    assert not list(default_state(work).glob("*/overlaps/*/*"))


@pytest.mark.parametrize("endings", ["second first", "first second"])
def test_runs_that_overlap_in_an_outage_follow_with_the_next(
    job: Job, sandbox: Sandbox, endings: str
) -> None:
    codes = {"first": 1, "second": 0}
    with sandbox.core.outage():
        runs = {word: job.hold(word, code) for word, code in codes.items()}
        for word in endings.split():
            job.let_go(word)
            assert runs[word].wait() == codes[word]
    job.run("echo third; exit 2")
    assert job.record() == [*FAILED_THEN_GOOD, ("failed", ["third"])]


def test_an_overlapping_run_whose_lines_cannot_be_read_holds_up_no_later_one(
    work: Workspace, job: Job, sandbox: Sandbox
) -> None:
    first = job.hold("first", 1)
    job.run("echo second; exit 3")
    (journal,) = default_state(work).glob("*/overlaps/*/*/journal")
    shutil.rmtree(journal)
    journal.write_text("not a folder")
    job.run("echo third")
    job.let_go("first")
    assert first.wait() == 1
    assert job.record() == [("failed", ["first"]), ("failed", []), ("idle", ["third"])]
    (kept,) = default_state(work).glob("*/overlaps/*.damaged")
    assert kept.read_text() == "not a folder" and str(kept) in first.err


def test_output_that_is_not_captured_reaches_no_file(work: Workspace, job: Job, sandbox: Sandbox) -> None:
    work.write("data", "private\n")
    flags = ["--capture", "stderr"]
    with sandbox.core.outage():
        first = job.start(f"cat data; echo first >&2; {waiting_for('go')}; exit 1", *flags)
        first.prints("first")
        assert job.run("cat data; echo second >&2", *flags).stdout == "private\n"
        assert files_holding(" F second", default_state(work))
        assert not files_holding("private", default_state(work))
        job.let_go("go")
        assert (first.wait(), first.out) == (1, "private\n")
    assert not files_holding("private", default_state(work))
    job.run("cat data; echo third >&2", *flags)
    assert job.record() == [*FAILED_THEN_GOOD, ("idle", ["third"])]
    assert not files_holding("private", default_state(work))


@pytest.mark.slow
def test_the_oldest_runs_past_the_bound_are_dropped_and_counted(
    work: Workspace, job: Job, sandbox: Sandbox
) -> None:
    total = MOST_OWED + 3
    with sandbox.core.outage():
        for number in range(1, total):
            assert job.run(f"echo {number}; exit {number % 2}").returncode == number % 2
        last = job.start(f"echo {total}; {waiting_for('go')}", "--socket", "control")
        last.prints("no record of 3 earlier runs")
        view = work.process("job", "--socket", "control")
        assert (view["runs_waiting"], view["runs_dropped"]) == (MOST_OWED, 3)
    until(lambda: len(sandbox.core.process("job").executions) == MOST_OWED, "every execution", timeout=90)
    job.let_go("go")
    assert last.wait() == 0
    kept = [("failed" if number % 2 else "idle", [str(number)]) for number in range(4, total)]
    assert job.record() == [*kept, ("idle", [str(total)])]
    sandbox.core.has_line("no record of 3 earlier runs")


def test_the_default_state_directory_is_for_operators_and_has_no_socket(
    work: Workspace, job: Job, sandbox: Sandbox
) -> None:
    work.run("run", "--", "true", env=sandbox.core.env())
    assert not default_state(work).exists()
    job.env["XDG_STATE_HOME"] = str(work.dir / "xdg")
    job.hold("first")
    until(lambda: list(work.dir.glob("xdg/pillion/*/state.json")))
    assert not default_state(work).exists()
    assert not [path for path in work.dir.rglob("*") if path.is_socket()]


@pytest.mark.parametrize("home", ["", "/dev/null"])
def test_a_job_says_that_it_has_no_state_directory_and_goes_on(job: Job, home: str) -> None:
    job.env["HOME"] = home
    result = job.run("echo first; exit 1")
    assert (result.returncode, result.stdout) == (1, "first\n")
    (warning,) = result.stderr.splitlines()
    assert (home or "$HOME") in warning
    assert job.record() == [("failed", ["first"])]


def test_a_core_that_is_down_does_not_hold_up_a_job(job: Job, sandbox: Sandbox) -> None:
    job.env |= {"SYNAPSYS_REQUEST_TIMEOUT": "10m", "SYNAPSYS_HEARTBEAT_INTERVAL": "10m"}
    with sandbox.core.outage():
        began = time.monotonic()
        assert job.run("seq 5000; exit 3").returncode == 3
        assert time.monotonic() - began < 4


@pytest.mark.parametrize("path", ["/", BEAT, "/api/auth/login", "/api/state", "/api/processes"])
def test_a_core_that_hangs_holds_up_a_job_by_one_timeout(job: Job, sandbox: Sandbox, path: str) -> None:
    timeout = 2
    job.env["SYNAPSYS_REQUEST_TIMEOUT"] = f"{timeout}s"
    with sandbox.core.fault(path=path, hang=True):
        first = job.hold("first", 1)
        began = time.monotonic()
        job.let_go("first")
        assert first.wait() == 1
        assert time.monotonic() - began < timeout * 1.75
    job.run("echo second")
    assert job.record() == FAILED_THEN_GOOD


def test_unrelated_shell_jobs_are_named_for_their_programs(work: Workspace, sandbox: Sandbox) -> None:
    for name in ["backup", "report"]:
        work.write(name, f"#!/bin/sh\necho {name} ran\nexec sleep 600\n").chmod(0o755)
    scripts = ["cd . && mkdir -p out && ./backup --all", "sleep 0; exec ./report"]
    pillions = [work.start("run", "--", "sh", "-c", text, env=sandbox.core.env(True)) for text in scripts]
    for name in ["backup", "report"]:
        sandbox.core.has_line(f"{name} ran", name)
        assert sandbox.core.process(name).worker.startswith(f"{name}@")
    assert [pillion.err for pillion in pillions] == ["", ""]


@pytest.mark.parametrize("operator", [False, True])
def test_each_start_of_a_missing_program_has_the_reason_in_its_log(
    work: Workspace, sandbox: Sandbox, operator: bool
) -> None:
    core = sandbox.core
    work.start("run", "--name", "app", "--start", "on-command", "--", "./missing", env=core.env(operator))
    for _ in range(2):
        assert core.has_line("missing", run_id=core.start("app")).level == "error"
        core.next_beats(1)
        core.process("app", state="failed", acked=False)
        core.stop("app")
        core.process("app", acked=True)


def test_a_saved_outcome_is_not_put_on_the_record_of_a_run_from_elsewhere(job: Job) -> None:
    job.run("echo first")
    job.run("echo second; exit 1", "--state-dir", "none")
    job.run("echo third")
    assert job.record() == [("idle", ["first"]), ("failed", ["second"]), ("idle", ["third"])]


def test_a_record_that_a_killed_run_left_comes_before_the_next_run(job: Job) -> None:
    first = job.start(f"echo first; {waiting_for('go')}")
    job.has_record([("running", ["first"])])
    job.run("echo second")
    first.kill()
    job.run("echo third; exit 1")
    assert job.record() == [("failed", ["first"]), ("idle", ["second"]), ("failed", ["third"])]


def test_a_run_beside_a_pillion_that_stays_says_that_core_misses_it(job: Job, sandbox: Sandbox) -> None:
    job.run("echo first")
    job.start("echo on command", "--start", "on-command")
    sandbox.core.next_beats(2)
    assert "without Core" in job.run("echo second").stderr


def test_a_core_that_hangs_on_lines_holds_the_exit_for_one_timeout(job: Job, sandbox: Sandbox) -> None:
    job.env["SYNAPSYS_REQUEST_TIMEOUT"] = "1s"
    sandbox.core.poison("line", hang=True)
    began = time.monotonic()
    job.run("seq -f 'line %g' 200; exit 1")
    assert time.monotonic() - began < 6
    assert job.record() == [("failed", [])]


def test_the_default_state_directory_keeps_no_line_that_core_has(job: Job, work: Workspace) -> None:
    job.run("echo private")
    assert files_holding("private", default_state(work)) == []
    job.run("echo next")
    assert job.record() == [("idle", ["private"]), ("idle", ["next"])]


def test_the_default_state_directory_keeps_no_stop(work: Workspace, sandbox: Sandbox) -> None:
    command = ("run", "--name", "web", "--", "sh", "-c", "echo up; exec sleep 600")
    pillion = work.start(*command, env=sandbox.core.env(operator=True))
    sandbox.core.has_line("up")
    sandbox.core.stop("web")
    sandbox.core.process("web", state="idle", acked=True)
    pillion.stop()
    work.start(*command, env=sandbox.core.env(operator=True)).prints("up")


def test_another_core_gets_nothing_that_the_first_is_owed(job: Job, sandbox: Sandbox) -> None:
    job.run("echo for another", "--core-url", f"http://127.0.0.1:{free_port()}")
    job.run("echo first")
    assert job.record() == [("idle", ["first"])]
