"""The shipped units, from the Debian package, under real systemd."""

import re
import socket

import pytest
from deploy.machine import Machine
from support.common import ROOT, until
from support.sandbox import Sandbox

SLEEPER = '[process.sleeper]\ncommand = ["sleep", "1000"]\n'
SAMPLE = (ROOT / "systemd/pillion.toml").read_text()


def use_core(machine: Machine, sandbox: Sandbox, processes: str) -> None:
    machine.credential("pillion.core-token", sandbox.core.token)
    machine.configure(f'[core]\nurl = "{sandbox.core.url}"\nheartbeat_interval = "200ms"\n{processes}')


def test_the_units_verify(machine: Machine) -> None:
    machine.be_strict()
    verify = "systemd-analyze verify --man=no --recursive-errors=no pillion.service pillion@one.service"
    assert machine.sh(f"{verify} 2>&1") == ""


def test_the_sample_runs_with_no_credentials(machine: Machine) -> None:
    machine.sh("cp /usr/share/pillion/pillion.toml /etc/pillion; systemctl enable --now pillion")
    assert machine.show("StatusText") == "running: clock"
    assert machine.run("stat", "--format=%U", f"/proc/{machine.processes()['clock']['pid']}") == "pillion"


def test_the_sample_is_valid_when_uncommented_with_the_tokens_alone(machine: Machine) -> None:
    machine.configure(re.sub(r"^#(?=\S)", "", SAMPLE, flags=re.MULTILINE))
    for name in ("migrate", "server", "report"):
        machine.write(f"/srv/app/{name}", "#!/bin/sh\n", mode="755")
    secrets = "SYNAPSYS_CORE_TOKEN=first PINBOARD_WORKER_TOKEN=second"
    assert "/threads" in machine.sh(f"{secrets} pillion check /etc/pillion/pillion.toml")


def test_it_is_ready_when_its_processes_are_whatever_core_does(machine: Machine, sandbox: Sandbox) -> None:
    use_core(machine, sandbox, SLEEPER + 'ready = { exec = ["test", "-e", "/srv/ready"] }')
    with sandbox.core.outage():
        machine.systemctl("start", "--no-block", "pillion")
        machine.reaches(StatusText="running: sleeper; Core is unreachable")
        assert machine.show("ActiveState") == "activating"
        machine.write("/srv/ready", "")
        machine.reaches(ActiveState="active")


def test_the_watchdog_restarts_a_frozen_pillion(machine: Machine) -> None:
    machine.configure(SLEEPER)
    machine.override("WatchdogSec=3s")
    machine.systemctl("start", "pillion")
    fed = machine.show("WatchdogTimestampMonotonic")
    until(lambda: int(machine.show("WatchdogTimestampMonotonic")) > int(fed) + 3_000_000, "a fed watchdog")
    assert machine.show("NRestarts") == "0"
    old = machine.processes()["sleeper"]["pid"]

    machine.systemctl("kill", "--kill-whom=main", "--signal=STOP", "pillion")
    machine.reaches(NRestarts="1", ActiveState="active")
    machine.logs("Watchdog timeout")
    new = machine.processes()["sleeper"]["pid"]
    assert new != old and machine.run("pgrep", "--exact", "sleep") == str(new)


def test_a_reload_applies_a_good_file_and_refuses_a_bad_one(machine: Machine) -> None:
    machine.configure(SLEEPER)
    machine.systemctl("start", "pillion")
    pid = machine.processes()["sleeper"]["pid"]
    machine.configure(SLEEPER + SLEEPER.replace("sleeper", "second"))
    machine.systemctl("reload", "pillion")
    assert machine.processes()["second"]["state"] == "running"

    machine.configure(SLEEPER + "restrat = 'always'")
    assert "failed" in machine.systemctl("reload", "pillion", check=False)
    machine.logs("restrat")
    assert machine.show("ActiveState") == "active"
    assert (
        machine.processes().keys() == {"sleeper", "second"} and machine.processes()["sleeper"]["pid"] == pid
    )


@pytest.mark.parametrize("toml", [None, "nonsense = 1"])
def test_a_missing_or_bad_file_is_not_retried(machine: Machine, toml: str | None) -> None:
    if toml:
        machine.configure(toml)
    machine.systemctl("start", "pillion", check=False)
    machine.reaches(ActiveState="failed", ExecMainStatus="78", NRestarts="0")
    machine.logs("pillion.toml", "--priority=err")


def test_it_is_started_again_until_its_address_is_free(machine: Machine) -> None:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        machine.configure(f'admin_listen = "127.0.0.1:{holder.getsockname()[1]}"\n{SLEEPER}')
        machine.override("RestartSec=100ms")
        machine.systemctl("start", "pillion", check=False)
        until(lambda: int(machine.show("NRestarts")) > 6, "more tries than systemd's default allows")
    machine.reaches(ActiveState="active")


def test_check_and_doctor_can_use_the_units_credentials(machine: Machine, sandbox: Sandbox) -> None:
    use_core(machine, sandbox, SLEEPER)
    machine.systemctl("start", "pillion")
    pillion = "CREDENTIALS_DIRECTORY=/run/credentials/pillion.service pillion"
    assert "sleeper" in machine.sh(f"{pillion} check /etc/pillion/pillion.toml")
    assert "accepts the token" in machine.sh(f"{pillion} doctor /etc/pillion/pillion.toml")


def test_the_token_comes_from_a_credential_that_children_are_not_told_of(
    machine: Machine, sandbox: Sandbox
) -> None:
    use_core(machine, sandbox, SLEEPER)
    machine.systemctl("start", "pillion")
    sandbox.core.process("sleeper", state="running")
    environment = machine.run("cat", f"/proc/{machine.processes()['sleeper']['pid']}/environ")
    assert "INVOCATION_ID" in environment
    assert not re.findall(f"NOTIFY_SOCKET|WATCHDOG_|CREDENTIALS_DIRECTORY|{sandbox.core.token}", environment)


def test_no_child_is_given_pillions_folder(machine: Machine) -> None:
    machine.configure('[process.app]\ncommand = "cd $STATE_DIRECTORY; echo has [$(ls)]; exec sleep 1000"')
    machine.systemctl("start", "pillion")
    machine.logs("has []")
    machine.systemctl("stop", "pillion")
    assert "has []" in machine.run("pillion", "logs", "--state-dir", "/var/lib/pillion")


def test_a_process_of_another_user_cannot_read_the_token(machine: Machine, sandbox: Sandbox) -> None:
    command = "cat /run/credentials/pillion.service/core-token; exec sleep 1000"
    use_core(machine, sandbox, f'[process.web]\nuser = "nobody"\ncommand = "{command}"')
    machine.override("User=root")
    machine.systemctl("start", "pillion")
    sandbox.core.process("web", state="running")
    machine.logs("core-token: Permission denied")


@pytest.mark.parametrize("ending", ["restart", "kill --kill-whom=main --signal=KILL"])
def test_a_run_that_core_started_resumes(machine: Machine, sandbox: Sandbox, ending: str) -> None:
    process = '[process.web]\nstart = "on-command"\ncommand = "echo life $INVOCATION_ID; exec sleep 1000"'
    use_core(machine, sandbox, process)
    machine.systemctl("start", "pillion")
    run_id = sandbox.core.start("web")
    first = machine.show("InvocationID")
    sandbox.core.has_line(f"life {first}", run_id=run_id)

    machine.systemctl(*ending.split(), "pillion")
    until(lambda: machine.show("InvocationID") not in ("", first), "a new Pillion")
    sandbox.core.has_line(f"life {machine.show('InvocationID')}", run_id=run_id)
    assert len(sandbox.core.process("web", state="running", acked=True).executions) == 1
    assert sandbox.core.line_counts()["conflicting"] == 0


def test_processes_stop_in_reverse_order(machine: Machine) -> None:
    def process(name: str, linger: float, after: str) -> str:
        trap = f"trap 'echo {name} stops; sleep {linger}; echo {name} stopped; exit' TERM"
        command = f"{trap}; touch /tmp/{name}; sleep 1000 & wait"
        return f'[process.{name}]\ncommand = "{command}"\nready.exec = "test -e /tmp/{name}"\nafter = [{after}]\n'

    machine.configure(process("db", 0, "") + process("api", 0.1, '"db"') + process("web", 0.3, '"api"'))
    machine.systemctl("start", "pillion")
    machine.systemctl("stop", "pillion")
    machine.logs("db stopped")
    order = [f"{name} {verb}" for name in ("web", "api", "db") for verb in ("stops", "stopped")]
    assert re.findall(r"\| (\w+ stop(?:s|ped))$", machine.journal(), re.MULTILINE) == order
    assert machine.show("Result") == "success"


def test_a_migration_and_a_slow_stop_outlast_systemds_timeouts(machine: Machine) -> None:
    migrate = '[process.migrate]\ntype = "progressive"\ncommand = "sleep 4"\n'
    command = "trap 'sleep 4; echo saved; exit' TERM; touch /tmp/web; sleep 1000 & wait"
    web = f'[process.web]\nafter = ["migrate"]\ncommand = "{command}"\nready.exec = "test -e /tmp/web"'
    machine.configure(migrate + web)
    machine.override("TimeoutSec=3s")
    machine.systemctl("start", "pillion")
    assert machine.processes()["migrate"]["exit_code"] == 0
    machine.systemctl("stop", "pillion")
    assert machine.show("Result") == "success"
    machine.logs("saved")


def test_lines_reach_the_journal_with_their_levels(machine: Machine) -> None:
    machine.configure('[process.talker]\ncommand = "echo good; echo bad >&2; exec sleep 1000"')
    machine.systemctl("start", "pillion")
    machine.logs("| good", "--priority=info..info")
    machine.logs("| bad", "--priority=err..err")
    assert not re.findall(r"\x1b|^<\d>|\d\d:\d\d:\d\d", machine.journal("--identifier=pillion"), re.MULTILINE)


@pytest.mark.parametrize("strict", [False, True])
def test_a_stop_ends_a_descendant_that_left_no_trace(machine: Machine, strict: bool) -> None:
    if strict:
        machine.be_strict()
    machine.configure(SLEEPER + '[process.parent]\ncommand = "(env -i setsid sleep 2000 &); exec sleep 1000"')
    machine.systemctl("start", "pillion")
    until(lambda: machine.run("pgrep", "--exact", "--full", "sleep 2000", check=False), "the escapee")
    machine.run("pillion", "stop", "parent")
    assert machine.run("pgrep", "--exact", "sleep") == str(machine.processes()["sleeper"]["pid"])


def test_instances_of_the_template_are_apart(machine: Machine, sandbox: Sandbox) -> None:
    for name in ("one", "two"):
        machine.credential(f"pillion-{name}.core-token", sandbox.core.token)
        machine.write(f"/etc/pillion/{name}/pillion.toml", f'core.url = "{sandbox.core.url}"\n{SLEEPER}')
        machine.systemctl("start", f"pillion@{name}")
        sandbox.core.process(worker=f"{name}@{machine.run('uname', '--nodename')}", state="running")
    machine.systemctl("stop", "pillion@one")
    machine.systemctl("reload", "pillion@two")
    assert machine.processes("--socket=/run/pillion-two/pillion.sock")["sleeper"]["state"] == "running"
