"""Lines over OTLP, read back from a receiver."""

import random
import socket
import threading
import time
from pathlib import Path

import pytest
from support.canned import Canned
from support.common import ROOT, free_port, until
from support.config import refusal
from support.counter import COUNTER, journalled
from support.jobs import Job, numbers, waiting_for
from support.otlp import Receiver
from support.pillion import Running, Workspace
from support.sandbox import Sandbox, fetch
from support.tmux import Tmux


def test_a_record_has_all_that_is_known_of_its_line(work: Workspace, otlp: Receiver) -> None:
    script = 'echo "key $KEY"; echo "WARNING:root:careful" >&2; printf "%020000d\\n" 7; echo "$OTEL_EXPORTER_OTLP_ENDPOINT"'
    flags = ["--name=app", "--mask=KEY", "--otlp-url", otlp.url + "/prefix/"]
    env = {"KEY": "hunter2hunter2", "OTEL_EXPORTER_OTLP_ENDPOINT": "for the child"}
    assert work.run("run", *flags, "--", "sh", "-c", script, env=env).returncode == 0
    records = {record.body[:20]: record for record in otlp.records()}
    assert (records["key ***"].severity, records["key ***"].stream) == ((9, "info"), "stdout")
    assert (records["WARNING:root:careful"].severity, records["WARNING:root:careful"].stream) == (
        (13, "warning"),
        "stderr",
    )
    assert [record.is_partial for record in otlp.records() if record.body.startswith("0")] == [True, False]
    assert [record.line for record in otlp.records()] == list(range(len(otlp.records())))
    first = records["for the child"]
    assert abs(first.nanoseconds / 1e9 - time.time()) < 60
    assert (first.resource["service.name"], first.resource["host.name"]) == ("app", socket.gethostname())
    assert (otlp.heads[0]["path"], otlp.heads[0]["Content-Type"]) == (
        "/prefix/v1/logs",
        "application/x-protobuf",
    )


def test_the_standard_variable_does_not_turn_it_on(work: Workspace, otlp: Receiver) -> None:
    assert work.run("run", "--", "echo", "hi", env={"OTEL_EXPORTER_OTLP_ENDPOINT": otlp.url}).stdout == "hi\n"
    assert otlp.heads == []


def test_headers_are_secrets_and_may_be_rotated(work: Workspace, otlp: Receiver) -> None:
    work.write("headers", "\ufeff# the key\r\n Authorization = Bearer first-secret \r\n\r\nX-Tenant=1\r\n")
    script = f"echo 1 $WORD $PILLION_OTLP_HEADERS_FILE; while sleep 0.1; do echo 2; done"
    work.up(
        f'[otlp]\nurl = "{otlp.url}/v1/logs"\n[process.app]\ncommand = "{script}"',
        env={"PILLION_OTLP_HEADERS_FILE": "headers", "WORD": "first-secret"},
    )
    otlp.has("1 ***")
    assert {
        "path": "/v1/logs",
        "Authorization": "Bearer first-secret",
        "X-Tenant": "1",
    }.items() <= otlp.heads[0].items()
    assert "first-secret" not in work.run("check", "--otlp-headers-file=headers").stdout
    work.write("headers", "Authorization=Bearer second-secret")
    until(lambda: otlp.heads[-1]["Authorization"] == "Bearer second-secret", "the new key")
    assert otlp.output()[0] == "1 ***"


@pytest.mark.parametrize(
    "flag, content, cause",
    [
        ("--otlp-url=grpc://host", "", "http"),
        ("--otlp-url=http://ann:hunter2@host", "", "--otlp-url"),
        ("--otlp-headers-file=missing", "", "No such file"),
        (
            "--otlp-headers-file=headers",
            "Authorization: Bearer hunter2",
            "line 1 of the file: write it as NAME=VALUE",
        ),
        ("--otlp-headers-file=headers", "A=b\nContent-Type=hunter2", "line 2 of the file: Pillion sets this"),
        ("--otlp-headers-file=headers", "Key=hunter2\u200b", "invisible"),
    ],
)
def test_a_bad_setting_is_refused(work: Workspace, flag: str, content: str, cause: str) -> None:
    work.write("headers", content)
    message = refusal(work, "run", flag, "--", "true", env={"PILLION_OTLP_URL": "http://127.0.0.1:1"})
    assert cause in message and "hunter2" not in message


def test_a_job_that_ends_in_an_outage_is_sent_by_the_next(work: Workspace, otlp: Receiver) -> None:
    otlp.answer = lambda body: 0
    first = work.run("run", "--name=job", "--", "echo", "one", env=otlp.env)
    assert first.returncode == 0 and "not sent over OTLP" in first.stderr
    otlp.answer = lambda body: 200
    assert work.run("run", "--name=job", "--", "echo", "two", env=otlp.env).stderr == ""
    assert otlp.output() == ["one", "two"]
    assert len({record.resource["service.instance.id"] for record in otlp.records()}) == 1
    assert not list(Path(work.env["HOME"]).rglob("*.log")), "what was sent is not kept"


def test_commands_of_one_name_each_keep_their_lines_and_only_for_their_receiver(
    work: Workspace, otlp: Receiver
) -> None:
    def both(word: str, path: str) -> None:
        argv = ["run", "--name=app", "--otlp-url", otlp.url + path, "--", "sh", "-c"]
        first = work.start(*argv, f"echo {word} 1; {waiting_for(word)}")
        first.prints(f"{word} 1")
        assert "going on without" not in work.run(*argv, f"echo {word} 2").stderr
        work.write(word, "")
        assert first.wait() == 0

    otlp.answer = lambda body: 0
    both("owed", "/a")
    otlp.answer = lambda body: 200
    both("other", "/b")
    assert sorted(otlp.output()) == ["other 1", "other 2"]
    for _ in range(2):
        work.run("run", "--name=app", "--otlp-url", otlp.url + "/a", "--", "true")
    assert {"owed 1", "owed 2"} < set(otlp.output())


def test_a_key_that_the_receiver_repeats_is_not_shown(work: Workspace) -> None:
    work.write("headers", "Authorization=Bearer hunter2hunter2")
    with Canned(b"HTTP/1.1 400 Bad\r\nContent-Length: 18\r\n\r\nkey hunter2hunter2") as server:
        env = {"PILLION_OTLP_URL": server.url, "PILLION_OTLP_HEADERS_FILE": "headers"}
        work.up('[process.app]\ncommand = "echo one; exec sleep 600"', env=env).prints("HTTP 400: key ***")
        for command in ["status", "doctor"]:
            assert "HTTP 400: key ***" in work.run(command, env=env).stdout


def test_a_run_that_overlaps_another_is_sent_once(work: Workspace, job: Job, otlp: Receiver) -> None:
    work.env |= otlp.env
    first = job.hold("first")
    assert job.run("echo second").returncode == 0
    job.let_go("first")
    assert first.wait() == 0
    assert [record.body for record in otlp.records()].count("second") == 1


def test_a_receiver_that_hangs_slows_neither_the_child_nor_core(
    work: Workspace, sandbox: Sandbox, otlp: Receiver
) -> None:
    awake = threading.Event()
    otlp.answer = lambda body: 200 if awake.wait(100) else 0
    admin = f"127.0.0.1:{free_port()}"
    toml = f'admin_listen = "{admin}"\n[process.app]\ncommand = "seq 20000; echo last; exec sleep 600"'
    work.up(toml, "--console=off", env=otlp.env | sandbox.core.env(operator=True))
    sandbox.core.has_line("last")
    assert work.status()["otlp"]["lines_waiting"] == 20001
    awake.set()
    until(
        lambda: "pillion_otlp_lines_sent_total 20001" in fetch(f"http://{admin}/metrics").text, "the metric"
    )
    assert otlp.output() == [*numbers(20000), "last"]


def test_a_refusal_is_counted_and_said(work: Workspace, otlp: Receiver) -> None:
    otlp.answer = lambda body: 401
    pillion = work.up('[process.app]\ncommand = "echo one; exec sleep 600"', env=otlp.env)
    pillion.prints("dropped 1 line that the OTLP receiver refused: HTTP 401: check otlp.headers_file")
    assert "0 lines sent; 1 dropped" in work.run("status").stdout
    assert "FAIL  OTLP: HTTP 401" in work.run("doctor", env=otlp.env).stdout
    otlp.answer = lambda body: 200
    assert "ok    OTLP" in work.run("doctor", env=otlp.env).stdout


@pytest.mark.parametrize(
    "reply",
    [
        b"\x00\xff\x1b[2J garbage\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n",
        b"HTTP/1.1 400 Bad\r\nContent-Length: 6\r\n\r\n\x1b[2J\xc2\x9b",
        b"HTTP/1.1 503 Busy\r\nRetry-After: -5\r\nContent-Length: 0\r\n\r\n",
    ],
)
def test_no_reply_changes_the_commands_end(work: Workspace, reply: bytes) -> None:
    with Canned(reply) as server:
        result = work.run("run", "--otlp-url", server.url, "--", "sh", "-c", "echo hi; exit 3")
    assert (result.returncode, result.stdout) == (3, "hi\n")
    assert "warning" in result.stderr and not {"\x1b", "\x9b"} & set(result.stderr)


@pytest.mark.parametrize("when", ["reload", "restart"])
def test_a_removed_process_is_still_sent(work: Workspace, otlp: Receiver, when: str) -> None:
    otlp.answer = lambda body: 503
    stays = '[process.stays]\ncommand = "sleep 600"\n'
    pillion = work.up(stays + '[process.goes]\ncommand = "echo farewell; exec sleep 600"', env=otlp.env)
    pillion.prints("| farewell")
    work.write("pillion.toml", stays)
    if when == "reload":
        assert work.run("reload").returncode == 0
    else:
        assert pillion.stop() == 0
        work.start("up", env=otlp.env)
    otlp.answer = lambda body: 200
    otlp.has("farewell")


def test_it_begins_with_new_lines_and_obeys_capture(work: Workspace, otlp: Receiver) -> None:
    flags = ["run", "--name=app", "--state-dir=state", "--capture=stdout", "--", "sh", "-c"]
    work.run(*flags, "echo before")
    work.run(*flags, "echo private >&2; echo after", env=otlp.env)
    assert otlp.output() == ["after"]


@pytest.mark.parametrize("with_core", ["no", "with a run", "without a run"])
def test_a_shim_keeps_its_lines_for_the_next_sidecar(
    work: Workspace, sandbox: Sandbox, otlp: Receiver, with_core: str
) -> None:
    env = otlp.env | ({} if with_core == "no" else sandbox.core.env(operator=with_core == "with a run"))

    def sidecar() -> Running:
        return work.start("sidecar", "--link=link", "--socket=control", env=env)

    otlp.answer = lambda body: 503
    first = sidecar()
    # More than is kept for a Core that has no run to store it under.
    script = f"{waiting_for('go')}; seq -f %099g 15000; echo last; exec sleep 600"
    app = work.start("shim", "--link=link", "--name=app", "--console=off", "--", "sh", "-c", script)
    work.process("app", "--socket=control", state="running")
    work.write("go", "")
    until(lambda: "last" in work.run("logs", "--socket=control", "-n1").stdout, "the lines in the sidecar")
    if with_core == "with a run":
        sandbox.core.has_line("last")
    if with_core != "no":
        sandbox.core.next_beats()
    first.kill()
    otlp.answer = lambda body: 200
    sidecar()
    otlp.has("last")
    assert [line.lstrip("0") for line in otlp.output()] == [*numbers(15000), "last"]
    assert app.stop() == 143
    assert otlp.records()[-1].body.startswith("[pillion] stopped")


@pytest.mark.slow
def test_the_collectors_receiver_shows_the_records(work: Workspace) -> None:
    viewer = ROOT / "build-otel/bin/otel-tui"
    if not viewer.exists():
        pytest.skip("./dev test-slow installs otel-tui only where it finds micromamba")
    port = free_port()
    flags = ["--host=127.0.0.1", f"--http={port}", f"--grpc={free_port()}", "--disable-internal-metrics"]
    tmux = Tmux(work, str(viewer), *flags, rows=60, columns=220)
    tmux.shows("Traces")
    toml = """[process.shop]\ncommand = "echo 'WARNING:root:low on 茶' >&2; exec sleep 600" """
    work.up(toml, f"--otlp-url=http://127.0.0.1:{port}")
    until(lambda: bool(work.status()["otlp"]["lines_sent"] == 1), "the line to be accepted")
    tmux.press("Tab", "Tab")
    tmux.shows("shop", "warning", "WARNING:root:low on 茶")
    for text in [
        "log.iostream: stderr",
        "pillion.line: 0",
        f"host.name: {socket.gethostname()}",
        "service.instance.id: ",
    ]:
        tmux.shows(text)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_million_lines_through_an_outage_and_ten_kills(
    work: Workspace, sandbox: Sandbox, otlp: Receiver
) -> None:
    work.write("counter.py", COUNTER)
    argv = [
        "run",
        "--name=app",
        "--start=on-command",
        "--state-dir=state",
        "--console=off",
        "--",
        "python3",
        "counter.py",
    ]
    env = sandbox.core.env(interval="200ms") | otlp.env
    pillion = work.start(*argv, env=env)
    run = sandbox.core.start("app")
    until(lambda: otlp.bodies, "the first lines")
    chance = random.Random(5)
    for life in range(10):
        otlp.answer = (lambda body: 0) if 3 <= life < 7 else (lambda body: 200)
        time.sleep(chance.uniform(0, 1))
        pillion.kill()
        pillion = work.start(*argv, env=env | {"LIFE": str(life)})
    otlp.has("done in life 9", timeout=400)
    until(lambda: sandbox.core.line_counts()["stored"] > 1_000_000, "Core's lines", timeout=400)
    sandbox.core.has_line("done in life 9")
    pillion.stop()

    kept = journalled(work)
    assert [int(line.split()[-1]) for line in kept] == list(range(1, 1_000_001))
    by_number: dict[int, str] = {}
    for record in otlp.records():
        is_gap = record.body.startswith("[pillion] dropped")
        assert (
            is_gap or by_number.setdefault(record.line, record.body) == record.body
        ), "a number had two lines"
    assert [by_number[number] for number in sorted(by_number) if by_number[number].startswith("n ")] == kept
    wanted = set(kept)
    assert [line for line in sandbox.core.messages(run_id=run) if line in wanted] == kept
