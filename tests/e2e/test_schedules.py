"""Jobs on a schedule, on the real clock."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support.common import ROOT, free_port, proc_status, until
from support.jobs import Job, output_of
from support.pillion import Running, Workspace
from support.sandbox import Sandbox, fetch


@pytest.fixture
def postgres(work: Workspace) -> Iterator[dict[str, str]]:
    """The variables that lead to a new server, on a Unix socket."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = ["--user", "nobody"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        script = f"{programs}/initdb -N -A trust -U admin data && exec {programs}/postgres -D data -k . -h ''"
        server = work.start("run", *user, "--dir", folder, "--stop-signal", "INT", "--", "sh", "-c", script)
        server.prints("ready to accept connections")
        yield {"PGHOST": f"{folder}/data", "PGUSER": "admin", "PGDATABASE": "shop"}
        server.stop()


@pytest.fixture
def alerts(work: Workspace) -> Iterator[list[str]]:
    """What is posted to ALERT_URL."""
    posted: list[str] = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            posted.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        work.env["ALERT_URL"] = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield posted
        server.shutdown()


def test_the_backup_example_records_each_run_and_alerts_once_for_each_failure(
    work: Workspace, sandbox: Sandbox, postgres: dict[str, str], alerts: list[str]
) -> None:
    shutil.copytree(ROOT / "examples/backup", work.dir, dirs_exist_ok=True)
    toml = work.read("pillion.toml").replace("30 2 * * *", "every 3s").replace('"2h"', '"7s"')
    env, core = work.env | postgres, sandbox.core
    pillion = work.up(toml, env=postgres | core.env(operator=True))
    until(lambda: alerts, "the alert of a database that is missing")
    assert alerts[0].startswith("backup failed (exit, status 1)\n") and '"shop" does not exist' in alerts[0]

    subprocess.run(["createdb", "shop"], env=env, check=True)
    subprocess.run(["psql", "-c", "create table orders ()"], env=env, check=True)
    pillion.prints("dumped shop")
    dump = next((work.dir / "dumps").glob("*.dump"))
    assert dump.read_bytes().startswith(b"PGDMP") and dump.stat().st_mode & 0o777 == 0o600

    work.spawn(["psql", "-c", "lock table orders; select pg_sleep(100)"], postgres)
    until(lambda: "(timeout, status 124)" in alerts[-1], "the alert of a run that hangs")
    assert alerts[-1].count("skipped the run of") == 2
    assert work.process("backup")["schedule"]["skipped"] >= 2
    assert pillion.stop() == 0

    runs = [(run.state, output_of(core, "backup", run.run_id)) for run in core.process("backup").executions]
    assert runs[0][0] == "failed" and ("idle", ["dumped shop"]) in runs
    assert all(sum("shop" in line for line in lines) <= 1 for _, lines in runs), "an execution for each run"
    assert [state for state, _ in runs].count("failed") == len(alerts)


def test_run_stays_through_a_failure_and_a_stop_and_shows_the_schedule(work: Workspace) -> None:
    admin = f"127.0.0.1:{free_port()}"
    script = "date +%s >>runs; case $(wc -l <runs) in 1) exit 1;; 2) exec sleep 100;; esac"
    flags = ["--name=job", "--socket=s", "--admin-listen", admin, "--schedule", "every 2s"]
    pillion = work.start("run", *flags, "--", "sh", "-c", script)
    until(lambda: work.read("runs").count("\n") == 2, "the second run")
    assert work.run("stop", "job", "--socket=s").returncode == 0
    until(lambda: "last_success" in work.process("job", "--socket=s")["schedule"], "a success")
    assert "next at 20" in work.run("status", "--socket=s").stdout
    metrics = dict(line.rsplit(" ", 1) for line in fetch(f"http://{admin}/metrics").text.splitlines())
    assert int(metrics['pillion_schedule_last_success_timestamp_seconds{process="job"}']) > time.time() - 60
    assert pillion.stop() == 0
    times = work.read("runs").split()
    assert len(set(times)) == len(times)


@pytest.mark.parametrize("mode", ["run", "shim"])
def test_catch_up_runs_once_for_all_the_times_that_were_missed(work: Workspace, mode: str) -> None:
    flags = ["--schedule", "every 1h", "--catch-up", "--name=job"]
    if mode == "shim":
        work.start("sidecar", "--link=link", "--socket=s")
        work.status("--socket=s")
    argv = [mode, *flags, "--link=link" if mode == "shim" else "--verbose", "--", "sh", "-c", "echo >>runs"]
    home = Path(work.env["HOME"])
    first = work.start(*argv)

    def saved() -> Path | None:
        files = [*home.rglob("state.json"), *home.rglob("schedule-*[0-9a-f]")]
        return next((file for file in files if "passed" in file.read_text()), None)

    file = until(saved, "the schedule to be saved")
    if mode == "shim":
        until(lambda: "schedule" in work.process("job", "--socket=s"), "the sidecar to show it")
    assert first.stop() == 0 and work.read("runs") in ("", "\n")
    work.write("runs", "")
    file.write_text(re.sub(r"\b\d{10}\b", lambda time: str(int(time[0]) - 86400), file.read_text()))
    second = work.start(*argv)
    until(lambda: work.read("runs"), "the run that catches up")
    second.kill()
    assert work.read("runs") == "\n"


def test_a_scheduled_job_that_succeeded_holds_nothing_back_after_a_restart(work: Workspace) -> None:
    toml = """
        process.fetch = { command = "true", schedule = "0 0 29 2 *" }
        process.report = { command = "echo reported", schedule = "every 1s", after = ["fetch"] }
        """
    first = work.up(toml)
    first.prints("because the last one is waiting for fetch (not started)")
    assert work.run("start", "fetch", "--wait").returncode == 0
    first.prints("reported")
    assert first.stop() == 0
    work.up(toml).prints("reported")


def test_a_second_run_of_one_schedule_is_refused(work: Workspace) -> None:
    argv = ["run", "--name=job", "--schedule=every 1s", "--", "echo"]
    work.start(*argv, "ran").prints("ran")
    second = work.run(*argv, "with another argument")
    assert second.returncode == 125 and "the two would each run the job" in second.stderr


def test_runs_that_the_sidecar_missed_each_get_their_execution(work: Workspace, sandbox: Sandbox) -> None:
    def sidecar() -> Running:
        return work.start("sidecar", "--link=link", env=sandbox.core.env(operator=True))

    first, job = sidecar(), Job(work, sandbox.core)
    script = "echo >>runs; n=$(wc -l <runs); echo run $n; [ $n -lt 6 ] || exec sleep 100; [ $n != 4 ]"
    shim = work.start("shim", "--link=link", "--name=job", "--schedule=every 1s", "--", "sh", "-c", script)
    sandbox.core.has_line("run 1")
    first.kill()
    shim.prints("run 6")
    sidecar()
    states = ["idle", "idle", "idle", "failed", "idle", "running"]
    job.has_record([(state, [f"run {number}"]) for number, state in enumerate(states, 1)])


def test_nothing_wakes_between_two_times(work: Workspace) -> None:
    pillion = work.up('[process.job]\ncommand = "true"\nschedule = "0 0 29 2 *"\nmax_memory = "1G"')
    until(lambda: "schedule" in work.process("job"), "the schedule")

    def sleeps_on() -> bool:
        before = proc_status(pillion.pid)["voluntary_ctxt_switches"]
        time.sleep(2.5)
        return proc_status(pillion.pid)["voluntary_ctxt_switches"] == before

    until(sleeps_on, "Pillion to sleep")
