"""The commands that talk to a running Pillion."""

import signal
import stat
import subprocess

import pytest
from support.common import alive, free_port, until
from support.pillion import Workspace
from support.sandbox import Certificates, Sandbox

SLEEPER = '[process.{}]\ncommand = ["sleep", "{}"]\n'
APP = SLEEPER.format("app", 600)


def test_stop_start_and_restart_wait_for_their_result(work: Workspace) -> None:
    work.up(APP)
    first = work.process("app", state="running")["pid"]
    assert work.run("stop", "app").stdout == "app stopped\n"
    assert not alive(first)
    assert "stopped by `pillion stop`" in work.run("status").stdout
    assert work.run("stop", "app").stdout == "app was not running\n"

    assert work.run("start", "app").stdout == "app is running\n"
    second = work.process("app")["pid"]
    assert work.run("start", "app").returncode == 0
    assert work.process("app")["pid"] == second

    assert work.run("restart", "app").returncode == 0
    assert not alive(second) and alive(work.process("app", restarts=1)["pid"])


def test_a_start_while_stopping_waits_for_the_old_child(work: Workspace) -> None:
    pillion = work.up(
        """
        [process.app]
        command = ["sh", "-c", "trap 'until [ -e go ]; do sleep 0.02; done; exit' TERM; echo up; while :; do sleep 0.02; done"]
        """
    )
    pillion.prints("| up")
    stop = work.start("stop", "app")
    old = work.process("app", state="stopping")["pid"]
    start = work.start("start", "app")
    work.write("go", "")
    assert (stop.wait(), start.wait()) == (0, 0)
    assert not alive(old) and work.process("app")["state"] == "running"


@pytest.mark.parametrize(
    "command, reason",
    [
        (["start", "missing"], "command not found"),
        (["start", "stranded"], "waiting for missing"),
        (["start", "crashes"], "exited with status 3"),
        (["stop", "nobody"], "there are: missing, stranded, crashes"),
        (["signal", "missing", "HUP"], "no child to signal"),
        (["signal", "missing", "NOPE"], "NOPE"),
        (["drain"], "no Pinboard"),
    ],
)
def test_a_command_fails_with_its_reason(work: Workspace, command: list[str], reason: str) -> None:
    work.up(
        """
        [process.missing]
        command = ["./missing"]
        start = "on-command"
        [process.stranded]
        command = "true"
        start = "on-command"
        after = ["missing"]
        [process.crashes]
        command = "exit 3"
        start = "on-command"
        ready = { notify = true }
        """
    )
    work.status()
    failed = work.run(*command)
    assert failed.returncode != 0 and reason in failed.stderr


def test_the_folder_alone_finds_a_pillion_whose_name_came_from_a_flag(work: Workspace) -> None:
    pillion = work.up(APP, "--worker-name", "elsewhere")
    assert work.status()["pid"] == pillion.pid


def test_with_no_pillion_running_the_message_says_where_it_looked(work: Workspace) -> None:
    failed = work.run("status", "--socket", "nothing.sock")
    assert failed.returncode == 1 and "nothing.sock" in failed.stderr


def test_the_status_table_shows_processes_and_servers(work: Workspace, sandbox: Sandbox) -> None:
    with sandbox.core.outage():
        work.up(APP, env=sandbox.core.env() | {"SYNAPSYS_WORKER_NAME": "w", "PILLION_SOCKET": "s"})
        pid = work.process("app", "--socket", "s", state="running")["pid"]
        until(lambda: bool(work.status("--socket", "s")["core"]["error"]), "a failed beat")
        head, row, _, core, *_ = work.run("status", "--socket", "s").stdout.splitlines()
    assert head.split() == ["NAME", "STATE", "PID", "UPTIME", "RESTARTS", "MEMORY", "CPU", "NOTE"]
    assert row.split()[:3] == ["app", "running", str(pid)] and "MiB" in row
    assert f"{sandbox.core.url} as w: unreachable: connection refused" in core


def test_only_the_owner_can_use_the_socket_however_long_its_path(work: Workspace) -> None:
    path = work.dir / ("d" * 120) / "control.sock"
    pillion = work.up(APP, "--socket", str(path))
    work.process("app", "--socket", str(path))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    pillion.stop()
    assert not path.exists()


def test_reload_touches_only_what_changed(work: Workspace) -> None:
    job = '[process.job]\ncommand = "echo {} >>ran"\ntype = "progressive"\n'
    work.up(APP + SLEEPER.format("edited", 600) + SLEEPER.format("dropped", 600) + job.format("once"))
    before = {name: work.process(name, state="running")["pid"] for name in ["app", "edited", "dropped"]}
    work.process("job", state="idle")

    work.write(
        "pillion.toml", APP + SLEEPER.format("edited", 601) + SLEEPER.format("new", 600) + job.format("twice")
    )
    assert work.run("reload").stdout == "reloaded: added new; changed edited, job; removed dropped\n"
    assert [alive(pid) for pid in before.values()] == [True, False, False]
    states = {process["name"]: process["state"] for process in work.status()["processes"]}
    assert states == {"app": "running", "edited": "running", "job": "idle", "new": "running"}
    assert work.read("ran") == "once\n"


def test_reload_can_change_a_process_into_another_kind(work: Workspace, sandbox: Sandbox) -> None:
    work.up(APP, env=sandbox.core.env())
    old = work.process("app", state="running")["pid"]
    work.write("pillion.toml", APP + 'type = "progressive"')
    assert work.run("reload").returncode == 0
    assert work.process("app", type="progressive", state="running")["pid"] != old
    assert not alive(old)


def test_a_bad_file_changes_nothing_and_hup_reloads(work: Workspace) -> None:
    pillion = work.up(APP)
    pid = work.process("app", state="running")["pid"]
    work.write("pillion.toml", APP + "restrat = 'always'\n")
    failed = work.run("reload")
    assert (
        failed.returncode != 0
        and "pillion.toml:3" in failed.stderr
        and "nothing was changed" in failed.stderr
    )

    work.write("pillion.toml", APP + SLEEPER.format("new", 600))
    pillion.signal(signal.SIGHUP)
    work.process("new", state="running")
    assert work.process("app")["pid"] == pid


def test_logs_shows_the_last_lines_follows_and_works_after_the_end(work: Workspace) -> None:
    pillion = work.up(
        """
        [process.app]
        command = ["sh", "-c", "trap 'echo poked' USR1; seq 5; while :; do sleep 0.02; done"]
        [process.other]
        command = "echo elsewhere; exec sleep 600"
        """
    )
    pillion.prints("| 5")
    pillion.prints("elsewhere")
    assert [line.split()[-1] for line in work.run("logs", "-n", "2", "app").stdout.splitlines()] == ["4", "5"]
    follower = work.start("logs", "-f")
    follower.prints("elsewhere")
    work.run("signal", "app", "USR1")
    follower.prints("poked")
    pillion.stop()
    assert follower.wait() == 0
    assert "poked" in work.run("logs", "app").stdout


def test_doctor_passes_beside_a_running_worker_without_disturbing_it(
    work: Workspace, sandbox: Sandbox
) -> None:
    env = sandbox.env(operator=True) | {"PILLION_LISTEN": f"127.0.0.1:{free_port()}"}
    work.up(
        '[process.web]\ncommand = "exec python3 -m http.server -b 127.0.0.1 $PORT"\nnamespaces = ["/a"]',
        env=env,
    )
    session = sandbox.pinboard.session()
    sandbox.core.process("web", state="running", acked=True)
    report = work.run("doctor", env=env)
    assert report.returncode == 0 and "FAIL" not in report.stdout
    assert [found.id for found in sandbox.pinboard.sessions()] == [session.id]
    assert [(found.name, found.state) for found in sandbox.core.processes()] == [("web", "running")]


def failed_checks(report: subprocess.CompletedProcess[str]) -> list[str]:
    assert report.returncode == 1
    return [
        " ".join(line.partition(":")[0].split()[1:])
        for line in report.stdout.splitlines()
        if line.startswith("FAIL")
    ]


def test_doctor_names_the_part_at_fault(work: Workspace, sandbox: Sandbox) -> None:
    def doctor(**changes: str) -> list[str]:
        return failed_checks(work.run("doctor", env=sandbox.core.env() | changes))

    # No resolver is asked about a name with an empty label.
    assert doctor(SYNAPSYS_CORE_URL="http://no..name") == ["Core DNS"]
    assert doctor(SYNAPSYS_CORE_URL=f"http://127.0.0.1:{free_port()}") == ["Core TCP"]
    assert doctor(SYNAPSYS_CORE_URL=sandbox.core.url + "/console") == ["Core URL"]
    assert doctor(SYNAPSYS_CORE_TOKEN="wrong") == ["Core token"]
    with Sandbox(tls=Certificates.make(work.dir / "tls")) as private:
        assert doctor(SYNAPSYS_CORE_URL=private.core.url) == ["Core TLS"]


def test_doctor_checks_pinboards_token_and_the_advertised_address(work: Workspace, sandbox: Sandbox) -> None:
    env = sandbox.pinboard.env() | {"PILLION_LISTEN": f"127.0.0.1:{free_port()}"}
    work.write("pillion.toml", APP + 'namespaces = ["/a"]')
    assert work.run("doctor", env=env).returncode == 0
    assert failed_checks(work.run("doctor", env=env | {"PINBOARD_WORKER_TOKEN": "wrong"})) == [
        "Pinboard access"
    ]
    elsewhere = {"PILLION_ADVERTISE_URL": f"http://127.0.0.1:{free_port()}"}
    assert failed_checks(work.run("doctor", env=env | elsewhere)) == ["Pinboard advertised address"]


def test_a_signal_reaches_the_program_behind_a_string_command(work: Workspace) -> None:
    work.write("app.sh", "trap 'echo reopened' HUP; echo up; while :; do sleep 0.02; done")
    pillion = work.up('[process.app]\ncommand = "cd . && sh app.sh; echo after"')
    pillion.prints("| up")
    work.run("signal", "app", "HUP")
    pillion.prints("reopened")
    assert work.process("app")["restarts"] == 0


@pytest.mark.parametrize("name, cause", [("", "no running Pillion"), ("core.worker_name = 'one'\n", "runs ")])
def test_a_command_never_reaches_another_project_whose_folder_has_the_same_name(
    work: Workspace, name: str, cause: str
) -> None:
    for stage in "staging", "production":
        work.write(f"{stage}/app/pillion.toml", name + APP)
    work.start("up", "staging/app")
    pid = work.process("app", "--file", "staging/app", state="running")["pid"]
    refused = work.run("stop", "app", "--file", "production/app")
    assert refused.returncode == 1 and cause in refused.stderr and alive(pid)


def test_start_can_wait_for_a_job(work: Workspace) -> None:
    work.up('[process.job]\ncommand = "sleep 0.3; test -e ok"\ntype = "progressive"\nstart = "on-command"')
    work.status()
    failed = work.run("start", "--wait", "job")
    assert failed.returncode == 1 and "exited with status 1" in failed.stderr
    work.write("ok", "")
    assert work.run("start", "--wait", "job").stdout.startswith("job exited with status 0")


def test_a_change_of_kind_reruns_no_job_undoes_no_stop_and_drops_no_start(work: Workspace) -> None:
    def project(extra: str) -> str:
        job = '[process.job]\ncommand = "echo once >>ran"\ntype = "progressive"\n'
        asked = SLEEPER.format("asked", 600) + 'start = "on-command"\n'
        return "".join(table + extra for table in [job, asked, SLEEPER.format("stopped", 600)])

    work.up(project(""))
    work.process("job", state="idle")
    work.run("stop", "stopped")
    work.run("start", "asked")
    for extra in "strip_prefix = true\n", 'strip_prefix = true\nstop_timeout = "9s"\n':
        old = work.process("asked", state="running")["pid"]
        work.write("pillion.toml", project(extra))
        assert work.run("reload").returncode == 0
        until(lambda: work.process("asked", state="running")["pid"] not in (old, None), "a new child")
        assert [work.process(name)["state"] for name in ["job", "stopped"]] == ["idle", "idle"]
    assert work.read("ran") == "once\n"


def test_status_says_why_a_process_is_not_ready_and_a_reload_can_free_its_waiter(work: Workspace) -> None:
    db = SLEEPER.format("db", 600) + 'ready = { exec = ["pg_isredy"] }\n'
    work.up(db + APP + 'after = ["db"]')
    until(lambda: "pg_isredy: command not found" in work.run("status").stdout, "the probe's reason")
    work.write("pillion.toml", db + APP)
    work.run("reload")
    assert work.process("app", ready=True)["restarts"] == 0
