"""A state directory of format 1, as a killed Pillion left it. Every later version must open it whole."""

import json
import re
import shutil

import pytest
from support.common import ROOT, free_port, until
from support.pillion import Workspace
from support.sandbox import BEAT, Sandbox

FIXTURE = ROOT / "tests/fixtures/state-v1"
WEB_RUN = 1798885487590272287
JOB_RUN = 1798885494473491809
FIRST_OWED_SEQUENCE = 1798885492406064

PROCESSES = """
state_dir = "state"
[process.web]
command = "echo resumed; exec sleep 600"
start = "on-command"
namespaces = ["/web"]
ready = { exec = ["true"] }
[process."nightly job"]
command = "touch ran"
type = "progressive"
start = "on-command"
[process.stopped]
command = "touch ran"
"""

# What Core had when Pillion was killed: it had not seen the job's start acked.
REPLY = {
    "processes": [
        {"name": "nightly job", "desiredState": "running", "desiredToken": 1, "runId": JOB_RUN},
        {"name": "stopped", "desiredState": "idle", "desiredToken": 1},
        {"name": "web", "desiredState": "idle", "desiredToken": 1, "runId": WEB_RUN},
    ]
}


# What a Pillion leaves if it is killed at each step of the migration.
HALF_WAY = [
    {},
    {"format.new": "2"},
    {"format": "2\n"},
    {"format": "2\n", "state.json.changes": "", "state.json.new": '{"worker":"fixture","epoch":1,"proc'},
]


@pytest.mark.parametrize("left", HALF_WAY)
def test_a_state_directory_of_format_1_opens_whole(
    work: Workspace, sandbox: Sandbox, left: dict[str, str]
) -> None:
    core = sandbox.core
    shutil.copytree(FIXTURE, work.dir / "state")
    for name, text in left.items():
        work.write(f"state/{name}", text)
    core.fault(path=BEAT, status=200, body=json.dumps(REPLY))
    pillion = work.up(
        PROCESSES, "--worker-name=fixture", "--listen", f"127.0.0.1:{free_port()}", env=sandbox.env()
    )

    def sent(run: int) -> dict[str, int]:
        entries = [entry for beat in core.beats() for entry in beat.body["logs"]]
        return {entry["message"]: entry["sequence"] for entry in entries if entry["runId"] == run}

    until(lambda: "resumed" in sent(WEB_RUN) and sent(JOB_RUN), "the lines")
    web = sent(WEB_RUN)
    assert web.pop("resumed") > FIRST_OWED_SEQUENCE + 1
    assert web == {"owed": FIRST_OWED_SEQUENCE, "also owed": FIRST_OWED_SEQUENCE + 1}
    assert sent(JOB_RUN) == {"working": 1}

    until(lambda: all(x["ackToken"] == 1 for x in core.beats()[-1].body["processes"]), "the acks")
    reports = core.beats()[-1].body["processes"]
    assert {x["name"]: (x["currentState"], x["runId"]) for x in reports} == {
        "nightly job": ("failed", JOB_RUN),
        "stopped": ("idle", None),
        "web": ("running", WEB_RUN),
    }
    assert not (work.dir / "ran").exists()
    assert sandbox.pinboard.session().client_id == (FIXTURE / "client-id").read_text().strip()

    shown = [line.partition(" | ")[2] for line in work.run("logs", "web").stdout.splitlines()]
    gap = "[pillion] dropped 7 lines that could not be kept"
    assert shown == ["listening", "", "café\tnot found", gap, "delivered", "owed", "also owed", "resumed"]
    assert pillion.stop() == 0
    assert "warning" not in pillion.err

    # In the new format, nothing is sent again and the orders still hold.
    seen = len(core.beats())
    work.start("up", "--worker-name=fixture", "--listen", f"127.0.0.1:{free_port()}", env=sandbox.env())
    later = core.beats(seen + 3)[seen:]
    assert {entry["message"] for beat in later for entry in beat.body["logs"]} == {"resumed"}
    assert not (work.dir / "ran").exists()
    assert work.read("state/format") == "2\n"


def saved_text(work: Workspace) -> str:
    return work.read("state/state.json") + work.read("state/state.json.changes")


def test_a_damaged_entry_of_format_1_is_named_and_kept(work: Workspace, sandbox: Sandbox) -> None:
    shutil.copytree(FIXTURE, work.dir / "state")
    state = json.loads(work.read("state/state.json"))
    cut = state["processes"]["nightly job"] = state["processes"]["nightly job"][:-1]
    work.write("state/state.json", json.dumps(state))
    for warnings in (1, 0):
        listen = f"--listen=127.0.0.1:{free_port()}"
        pillion = work.up(PROCESSES, "--worker-name=fixture", listen, env=sandbox.env())
        pillion.prints("started web")
        assert pillion.stop() == 0
        assert pillion.err.count('"core" of nightly job in state.json cannot be read') == warnings
        assert f'"core.damaged":{json.dumps(cut)}' in saved_text(work)


@pytest.mark.parametrize("section", ["intent", "core", "otlp", "pinboard", "schedule"])
def test_a_damaged_section_is_named_and_kept(work: Workspace, sandbox: Sandbox, section: str) -> None:
    name = "job" if section == "schedule" else "web"
    (work.dir / "state").mkdir()
    work.write("state/format", "2\n")
    state = {"worker": "w", "epoch": 1, "processes": {name: {section: "junk"}}}
    work.write("state/state.json", json.dumps(state))
    project = """
        state_dir = "state"
        shutdown_timeout = "2s"
        [process.web]
        command = "exec sleep 600"
        namespaces = ["/web"]
        ready = { exec = ["true"] }
        [process.job]
        command = "true"
        schedule = "@yearly"
    """
    flags = [f"--listen=127.0.0.1:{free_port()}", f"--otlp-url=http://127.0.0.1:{free_port()}"]
    pillion = work.up(project, "--worker-name=w", *flags, env=sandbox.env())
    pillion.prints(f'"{section}" of {name} in state.json cannot be read')
    assert pillion.stop() == 0
    assert f'"{section}.damaged":"junk"' in saved_text(work)


@pytest.mark.parametrize("junk", [b"", b"\0" * 33, b"\xff\xfe\x01"])
def test_a_damaged_client_id_is_named_and_kept(work: Workspace, sandbox: Sandbox, junk: bytes) -> None:
    shutil.copytree(FIXTURE, work.dir / "state")
    (work.dir / "state/client-id").write_bytes(junk)
    listen = f"--listen=127.0.0.1:{free_port()}"
    pillion = work.up(PROCESSES, "--worker-name=fixture", listen, env=sandbox.env())
    pillion.prints("client-id is damaged")
    registered = sandbox.pinboard.session().client_id
    assert re.fullmatch("[0-9a-f]{32}", registered)
    assert work.read("state/client-id") == registered + "\n"
    assert (work.dir / "state/client-id.damaged").read_bytes() == junk
