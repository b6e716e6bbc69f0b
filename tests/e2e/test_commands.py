"""The commands that take several names, and `up --only`, `down` and `exec`."""

import json
import os
import signal
import tomllib

import jsonschema
import pytest
from support.common import ROOT, alive, free_port, until
from support.config import refusal
from support.pillion import Workspace
from support.sandbox import Sandbox, fetch

SERVER = """#!/bin/sh
trap 'sleep $2; echo "stop $1" >>events; exit 0' TERM
trap 'echo "hup $1" >>events' HUP
[ ! -e "broken-$1" ] || exit 1
echo "start $1" >>events
while :; do sleep 0.05; done
"""

# Those that come later are slower to stop, so that only waiting gives the right order.
PROJECT = """
    [defaults]
    restart = "never"
    [process.worker-1]
    command = "./server worker-1 0.3"
    after = ["api"]
    [process.api]
    command = "./server api 0.1"
    after = ["db", "migrate"]
    [process.db]
    command = "./server db 0"
    [process.migrate]
    command = "echo migrate >>jobs"
    type = "progressive"
    [process.nightly]
    command = "echo nightly >>jobs"
    schedule = "0 0 29 2 *"
    [process.worker-2]
    command = "./server worker-2 0"
    start = "on-command"
    """


@pytest.fixture
def project(work: Workspace) -> Workspace:
    work.write("server", SERVER).chmod(0o755)
    work.up(PROJECT)
    until(lambda: work.read("events").count("start") == 3, "the servers")
    work.write("events", "")
    return work


def events_of(work: Workspace, *args: str, count: int) -> list[str]:
    result = work.run(*args)
    assert result.returncode == 0, result.stderr
    until(lambda: work.read("events").count("\n") >= count, f"{count} events")
    events = work.read("events").splitlines()
    work.write("events", "")
    return events


def test_several_are_stopped_and_restarted_in_order_also_through_another(project: Workspace) -> None:
    assert events_of(project, "stop", "db", "worker*", count=2) == ["stop worker-1", "stop db"]
    assert sorted(events_of(project, "start", "worker-1", "db", count=2)) == ["start db", "start worker-1"]
    events = events_of(project, "restart", "worker-1", "db", "db", count=4)
    assert events.index("stop db") < events.index("stop worker-1") and len(events) == 4


def test_all_runs_no_job_again(project: Workspace) -> None:
    assert len(events_of(project, "signal", "--all", "HUP", count=3)) == 3
    assert "start worker-2" not in events_of(project, "restart", "--all", count=6)
    assert events_of(project, "stop", "--all", count=3) == ["stop worker-1", "stop api", "stop db"]
    assert len(events_of(project, "start", "--all", count=4)) == 4
    assert len(events_of(project, "restart", "*", count=8)) == 8
    assert "name each that you mean" in project.run("start", "[mn]*").stderr
    assert project.read("jobs") == "migrate\n"
    assert "its schedule goes on" in project.run("stop", "nightly").stdout


def test_a_failed_restart_spares_those_after_it(project: Workspace) -> None:
    project.write("broken-db", "")
    result = project.run("restart", "--all")
    assert result.returncode == 1 and "api was not restarted, because db failed" in result.stderr
    assert project.read("events") == "stop db\n"


def test_a_server_is_restarted_only_when_the_job_before_it_is_done(work: Workspace) -> None:
    job = '[process.job]\ncommand = "sleep 0.5; echo job >>events"\ntype = "progressive"\n'
    work.up(job + '[process.web]\ncommand = "echo web >>events; exec sleep 600"\nafter = ["job"]')
    until(lambda: "web" in work.read("events"), "the server")
    assert events_of(work, "restart", "web", "job", count=4) == ["job", "web"] * 2


def test_a_stop_that_overtakes_a_restart_stands(work: Workspace) -> None:
    db = '[process.db]\ncommand = "sleep 600"\nready = "test ! -e held"\n'
    work.up(db + '[process.web]\ncommand = "sleep 600"\nafter = ["db"]')
    work.process("web", ready=True)
    held = work.write("held", "")
    restart = work.start("restart", "--all")
    work.process("db", restarts=1)
    assert work.run("stop", "web").returncode == 0
    held.unlink()
    assert restart.wait() == 0 and "web was left alone" in restart.out
    assert work.process("web")["state"] == "idle"


def test_a_wrong_name_changes_nothing(project: Workspace) -> None:
    result = project.run("stop", "db", "wroker*")
    assert result.returncode == 1 and 'there is no process "wroker*"' in result.stderr
    assert "something is missing" in refusal(project, "stop")
    assert "something is missing" in refusal(project, "signal", "db")
    assert "not both" in refusal(project, "stop", "db", "--all")
    assert project.run("status", "db").returncode == 0


def test_status_of_names_says_whether_they_are_well(project: Workspace) -> None:
    codes = {
        name: project.run("status", *name.split()).returncode
        for name in ["", "db migrate", "worker*", "nightly", "--all"]
    }
    assert codes == {"": 0, "db migrate": 0, "worker*": 3, "nightly": 3, "--all": 3}
    assert [row.split()[0] for row in project.run("status", "worker*").stdout.splitlines()] == [
        "NAME",
        "worker-1",
        "worker-2",
    ]
    assert project.run("down").returncode == 0
    assert project.run("status", "db").returncode == 3


def test_down_waits_for_the_exit(project: Workspace) -> None:
    pid = project.status()["pid"]
    assert project.run("down").stdout == "Pillion has shut down\n"
    assert not alive(pid) and project.read("events").splitlines() == ["stop worker-1", "stop api", "stop db"]
    assert "no running Pillion" in project.run("down").stderr


def test_down_ends_a_wrapped_command_as_a_signal_would(work: Workspace) -> None:
    pillion = work.start("run", "--socket=s", "--", "sleep", "600")
    work.process("sleep", "--socket=s", ready=True)
    assert work.run("down", "--socket=s").returncode == 0
    assert pillion.wait() == 128 + signal.SIGTERM


def test_only_leaves_the_state_of_the_others_alone(work: Workspace, sandbox: Sandbox) -> None:
    work.write("server", SERVER).chmod(0o755)
    first = work.up(PROJECT, env=sandbox.core.env())
    sandbox.core.process("worker-1", state="running")
    sandbox.core.stop("worker-1")
    sandbox.core.process("worker-1", state="idle", acked=True)
    first.stop()
    with sandbox.core.outage():
        second = work.start("up", "--only", "api", env=sandbox.core.env())
        work.process("api", ready=True)
        assert work.run("reload").returncode == 0
        assert [process["name"] for process in work.status()["processes"]] == ["api", "db", "migrate"]
        assert "left out by `pillion up --only`" in work.run("start", "nightly").stderr
        second.stop()
        work.start("up", env=sandbox.core.env())
        work.process("worker-1", state="idle", stopped_by="core")
    assert 'there is no process "wbe"' in refusal(work, "up", "--only=wbe")


def test_restart_says_that_an_env_file_has_changed(work: Workspace) -> None:
    work.write("app.env", "A=1")
    work.up('[process.a]\ncommand = "sleep 600"\nenv_file = "app.env"\n[process.b]\ncommand = "sleep 600"')
    work.process("a", ready=True)
    assert work.run("restart", "a").stderr == ""
    work.write("app.env", "A=22")
    assert work.run("restart", "b").stderr == ""
    for command in ["restart --all", "start a", "exec a -- true"]:
        assert "app.env has changed since it was read" in work.run(*command.split()).stderr
    assert work.run("reload").returncode == 0
    assert work.run("restart", "a").stderr == ""


@pytest.mark.parametrize("is_running", [True, False])
def test_exec_has_the_processs_surroundings_and_no_token(
    work: Workspace, sandbox: Sandbox, is_running: bool
) -> None:
    user = "nobody" if os.geteuid() == 0 else str(os.geteuid())
    work.write("app.env", "FROM_FILE=yes")
    work.write(
        "pillion.toml",
        f'[process.app]\ncommand = "sleep 600"\ndir = "/usr"\nuser = "{user}"\nport = 4567\nenv_file = "app.env"\numask = "027"',
    )
    env = sandbox.core.env() | {"OUTER": "pillion's"}
    if is_running:
        work.start("up", env=env)
        work.process("app", ready=True)
        env = env | {"OUTER": "the caller's"}
    script = 'read typed; echo "$typed $FROM_FILE $PORT $OUTER ${SYNAPSYS_CORE_TOKEN-none} $(pwd) $(umask) $(id -u)"; exit 7'
    result = work.run("exec", "app", "--", "sh", "-c", script, env=env, input="hi\n")
    uid = 65534 if os.geteuid() == 0 else os.geteuid()
    assert (result.returncode, result.stdout) == (7, f"hi yes 4567 pillion's none /usr 0027 {uid}\n")
    assert work.run("exec", "app", "--", "no-such-program", env=env).returncode == 127
    assert work.run("exec", "other", "--", "true", env=env).returncode == 125


def test_cpu_and_memory_are_those_of_the_whole_tree(work: Workspace) -> None:
    admin = f"127.0.0.1:{free_port()}"
    work.write(
        "burn.py",
        "import time\nkept = b'x' * 50_000_000\nwhile time.process_time() < 0.3: pass\nprint('burnt')\ntime.sleep(600)",
    )
    work.up(f'admin_listen = "{admin}"\n[process.app]\ncommand = "(python3 burn.py &); sleep 600"').prints(
        "burnt"
    )
    assert 0.25 <= work.process("app")["cpu_seconds"] < 10
    metrics = dict(line.rsplit(" ", 1) for line in fetch(f"http://{admin}/metrics").text.splitlines())
    assert float(metrics['pillion_process_cpu_seconds_total{process="app",replica="1"}']) >= 0.25
    assert int(metrics['pillion_process_memory_bytes{process="app",replica="1"}']) > 50_000_000


def test_the_schema_takes_the_examples_and_their_plans_and_finds_mistakes(work: Workspace) -> None:
    validator = jsonschema.Draft7Validator(json.loads((ROOT / "packaging/pillion.schema.json").read_text()))
    validator.check_schema(validator.schema)
    work.write("server", SERVER).chmod(0o755)
    work.write(
        "pillion.toml", PROJECT + 'ready = { tcp = "localhost:1", failures = 2 }\nlimits = { core = 0 }'
    )
    plan = work.run("check", "--otlp-url=http://localhost:1").stdout
    examples = [path.read_text() for path in ROOT.glob("examples/*/pillion.toml")]
    assert examples and "[otlp]" in plan
    for text in [work.read("pillion.toml"), plan, *examples]:
        validator.validate(tomllib.loads(text))
    for mistake in [
        "colour = 1",
        "[process.a]\nrestart = 'often'",
        "[process.a]\nready.htp = 'x'",
        "[core]\nurl = 3",
        "shutdown_timeout = '5'",
    ]:
        assert not validator.is_valid(tomllib.loads(mistake))
