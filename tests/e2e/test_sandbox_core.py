"""The sandbox's Core over real sockets: its flags, its faults and its record of calls."""

import http.client
import json
import socket
import ssl
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.common import SANDBOX, SANITIZED, peak_memory_mib, until
from support.hand_worker import beat, beat_body
from support.sandbox import BEAT, Certificates, Sandbox, fetch


def test_a_started_run_stores_lines_and_each_call_is_recorded(sandbox: Sandbox) -> None:
    core = sandbox.core
    beat(core)
    run_id = core.start("job")
    assert beat(core, "one", "two", run_id=run_id).json()["processes"][0]["runId"] == run_id
    assert core.messages("job") == ["one", "two"]
    assert core.process("job", state="running", desired="running", acked=False).executions[0].lines == 2

    first, second = core.beats()
    assert first.finished is not None and first.arrived <= first.finished <= second.arrived
    assert second.headers["authorization"] == f"Bearer {core.token}"
    assert (second.status, second.body["logs"][1]["message"]) == (200, "two")
    assert second.reply["processes"][0]["desiredState"] == "running"


def test_https_is_verified_against_the_private_ca(tmp_path: Path) -> None:
    certificates = Certificates.make(tmp_path)
    with Sandbox(tls=certificates) as sandbox:
        health = sandbox.core.url + "/api/health"
        trusting = ssl.create_default_context(cafile=sandbox.core.env()["SSL_CERT_FILE"])
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trusting)
        )
        with opener.open(health) as response:
            assert json.load(response) == {"Status": "ok"}
        with pytest.raises(ssl.SSLCertVerificationError):
            http.client.HTTPSConnection(sandbox.core.url.removeprefix("https://")).connect()


def test_a_fault_answers_only_the_calls_that_it_names(sandbox: Sandbox) -> None:
    core = sandbox.core
    core.fault(path=BEAT, times=2, status=429, headers={"Retry-After": "7"}, body="slow down")
    assert fetch(core.url + "/api/health").status == 200
    refused = beat(core)
    assert (refused.status, refused.headers["Retry-After"], refused.text) == (429, "7", "slow down")
    assert core.processes() == []
    assert [beat(core).status, beat(core).status] == [429, 200]

    with core.fault(containing="poison", status=400), core.fault(larger_than=1000, status=413):
        assert [beat(core, text).status for text in ("poison", "x" * 1000, "fine")] == [400, 413, 200]
    assert beat(core, "poison").status == 200


def test_a_reply_can_be_lost_after_the_beat_was_handled(sandbox: Sandbox) -> None:
    sandbox.core.fault(times=1, handle_first=True, drop=True)
    with pytest.raises(ConnectionError):
        beat(sandbox.core)
    assert len(sandbox.core.processes()) == 1
    assert sandbox.core.beats()[0].status == 0


def test_a_beat_whose_client_hangs_up_is_rolled_back(sandbox: Sandbox) -> None:
    core = sandbox.core
    core.fault(delay_per_line=600)
    connection = http.client.HTTPConnection(core.url.removeprefix("http://"))
    connection.request("POST", BEAT, beat_body("slow"), {"Authorization": f"Bearer {core.token}"})
    assert core.beats(at_least=1)[0].finished is None
    connection.close()
    until(lambda: core.beats()[0].finished)
    assert core.processes() == []
    assert beat(core).status == 200


def test_held_beats_are_counted_for_each_worker_and_go_on_when_released(sandbox: Sandbox) -> None:
    core = sandbox.core
    with ThreadPoolExecutor() as pool, core.fault(hang=True):
        replies = [pool.submit(beat, core, worker=name) for name in ("a", "b")]
        core.beats(at_least=2)
        assert core.max_beats_in_flight() == 1
        replies.append(pool.submit(beat, core, worker="a"))
        core.beats(at_least=3)
        assert core.max_beats_in_flight() == 2
    assert [reply.result().status for reply in replies] == [200, 200, 200]


def test_the_operator_searches_the_state(sandbox: Sandbox) -> None:
    for worker in ("web 1", "cron", "web 2"):
        beat(sandbox.core, worker=worker)
    state = sandbox.core.overviews("WEB", page=2, page_size=1)
    assert [(row["workerName"], row["name"]) for row in state["processOverviews"]] == [("web 1", "job")]
    assert state["pagination"]["processes"] == {"page": 2, "pageSize": 1, "totalItems": 2, "totalPages": 2}


def test_operator_authentication_can_be_switched_off() -> None:
    with Sandbox("--no-operator-auth") as sandbox:
        assert fetch(sandbox.core.url + "/api/state").status == 200
        sandbox.core.configure(operator_auth=True)
        assert fetch(sandbox.core.url + "/api/state").status == 401


def test_each_line_of_a_beat_costs_its_time() -> None:
    with Sandbox("--line-cost=2ms") as sandbox:
        assert beat(sandbox.core, *["x"] * 100).status == 200
        (call,) = sandbox.core.beats()
        assert call.finished is not None and call.finished - call.arrived >= 0.199
        assert fetch(sandbox.url + "/api/settings", "POST", b'{"lineCost": 2}').status == 400


def test_writes_wait_in_order_for_a_loud_beat_and_other_calls_do_not(sandbox: Sandbox) -> None:
    core = sandbox.core
    beat(core)
    core.configure(line_cost=1, operator_auth=False)
    command = core.url + "/api/processes/1/desired-state"
    with ThreadPoolExecutor(4) as pool:
        replies = [pool.submit(beat, core, *["x"] * 50, worker="loud")]
        core.beats(at_least=2)
        replies.append(pool.submit(fetch, command, "PUT", b'{"desiredState": "running"}'))
        core.calls("/api/processes", at_least=1)
        replies.append(pool.submit(beat, core))
        core.beats(at_least=3)

        assert fetch(core.url + BEAT, "POST", beat_body("no token")).status == 401
        assert [row["desiredToken"] for row in core.overviews()["processOverviews"]] == [0]
        assert not any(reply.done() for reply in replies)
        core.configure(line_cost=0)
    assert [reply.result().status for reply in replies] == [200, 204, 200]
    assert replies[2].result().json()["processes"][0]["desiredToken"] == 1


@pytest.mark.parametrize("roll_back", [False, True])
def test_an_abandoned_beat_is_carried_out_or_rolled_back(sandbox: Sandbox, roll_back: bool) -> None:
    core = sandbox.core
    core.configure(line_cost=1, roll_back=roll_back)
    connection = http.client.HTTPConnection(core.url.removeprefix("http://"))
    body = beat_body(*["x"] * 100, worker="loud")
    connection.request("POST", BEAT, body, {"Authorization": f"Bearer {core.token}"})
    core.beats(at_least=1)
    connection.close()
    if not roll_back:
        core.configure(line_cost=0.002)
    assert beat(core, worker="quiet").status == 200
    assert [process.worker for process in core.processes()] == (["quiet"] if roll_back else ["loud", "quiet"])


def test_a_poisoned_line_fails_or_holds_only_its_own_beat(sandbox: Sandbox) -> None:
    core = sandbox.core
    beat(core)
    run_id = core.start()
    with core.poison('"bad"'):
        assert beat(core, "good", 'a "bad" line', run_id=run_id).status == 500
    with ThreadPoolExecutor() as pool, core.poison("slow", hang=True):
        pool.submit(beat, core, "slow", run_id=run_id, first=2)
        core.beats(at_least=3)
        assert beat(core, "fine", run_id=run_id).status == 200
        assert core.messages() == ["fine"]


def test_an_outage_refuses_connections_and_keeps_the_data(sandbox: Sandbox) -> None:
    beat(sandbox.core)
    for _ in range(2):
        with sandbox.core.outage(), pytest.raises(ConnectionRefusedError):
            beat(sandbox.core)
        assert beat(sandbox.core).status == 200


def test_reset_restore_and_a_new_token(sandbox: Sandbox) -> None:
    core = sandbox.core
    beat(core)
    core.backup()
    core.start()
    core.restore()
    assert core.process().desired_token == 0
    core.reset()
    assert core.processes() == []

    old = {"Authorization": f"Bearer {core.token}"}
    core.set_token("rotated")
    assert fetch(core.url + BEAT, "POST", beat_body(), old).status == 401
    assert beat(core).status == 200


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("{", "not JSON"),
        ('{"service": "core", "staus": 500}', 'unknown member "staus"'),
        ('{"service": "core", "times": "2"}', "wrong type"),
        ('{"service": "core", "delay": -1}', "delay must be from 0"),
        ('{"service": "core", "status": 99}', "from 200 to 599"),
        ("{}", "core or pinboard"),
    ],
)
def test_a_mistaken_fault_is_refused(sandbox: Sandbox, body: str, complaint: str) -> None:
    reply = fetch(sandbox.url + "/api/faults", "POST", body.encode())
    assert reply.status == 400 and complaint in reply.json()["error"]


def test_other_web_origins_cannot_drive_the_sandbox(sandbox: Sandbox) -> None:
    beat(sandbox.core)
    reset = sandbox.url + "/api/core/reset"
    assert fetch(reset, "POST", headers={"Origin": "http://localhost:1"}).status == 403
    assert (
        fetch(reset, "POST", headers={"Host": "rebound.test", "Origin": "http://rebound.test"}).status == 403
    )
    assert fetch(sandbox.url + "/api/state", headers={"Host": "rebound.test"}).status == 403
    assert fetch(sandbox.core.url + "/api/auth/login", "POST", headers={"Origin": "null"}).status == 403
    assert len(sandbox.core.processes()) == 1


def test_garbage_gets_400(sandbox: Sandbox) -> None:
    port = int(sandbox.core.url.rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"not http\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--bogus", "--bogus"),
        ("--port=70000", "--port"),
        ("--line-cost=2", "a number and a unit"),
        ("--line-cost=2s", "1s or less"),
        ("--lease=15", "a number and a unit"),
        ("--tls-cert=/nowhere.pem --tls-key=/nowhere.pem", "/nowhere.pem"),
        ("--tls-cert=/dev/null", "--tls-key"),
    ],
)
def test_a_bad_flag_gets_one_clear_line(flag: str, complaint: str) -> None:
    result = subprocess.run([SANDBOX, *flag.split()], capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (64, "", 1)
    assert complaint in result.stderr


def test_a_busy_port_is_named(sandbox: Sandbox) -> None:
    address = sandbox.url.removeprefix("http://")
    argv = [SANDBOX, "--port", address.partition(":")[2]]
    result = subprocess.run(argv, capture_output=True, text=True, timeout=30)
    assert result.returncode == 1 and f"{address}: Address already in use" in result.stderr


@pytest.mark.slow
def test_a_million_lines_fit(sandbox: Sandbox) -> None:
    beat(sandbox.core)
    run_id = sandbox.core.start()
    for first in range(1, 1_000_000, 5000):
        assert beat(sandbox.core, *["x" * 100] * 5000, run_id=run_id, first=first).status == 200
    assert sandbox.core.line_counts() == {"stored": 1_000_000, "repeated": 0, "conflicting": 0, "skipped": 0}
    assert SANITIZED or peak_memory_mib(sandbox.process.pid) < 500
