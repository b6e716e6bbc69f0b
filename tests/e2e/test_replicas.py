"""Several copies of a process, as the commands, the logs and Core show them."""

import pytest
from support.common import alive, until
from support.jobs import output_of
from support.pillion import Workspace
from support.sandbox import Sandbox

WORKERS = """
    [process.worker]
    command = 'trap "echo poked" USR1; echo "I am $PILLION_REPLICA at $PORT"; while :; do sleep .05 & wait; done'
    port = 21000
    replicas = 3
    """


def pids(work: Workspace, name: str = "worker") -> dict[int, int | None]:
    return {copy["number"]: copy["pid"] for copy in work.process(name)["replicas"]}


def succeed(work: Workspace, *args: str) -> str:
    done = work.run(*args)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_core_sees_one_process_with_the_number_before_each_line(work: Workspace, sandbox: Sandbox) -> None:
    work.up(WORKERS, env=sandbox.core.env(operator=True))
    expected = [f"[{number}] I am {number} at {20999 + number}" for number in (1, 2, 3)]
    sandbox.core.has_line(expected[2])
    until(lambda: sorted(output_of(sandbox.core, "worker")) == expected, "a line from each copy")
    before = pids(work)
    sandbox.core.stop("worker")
    sandbox.core.process("worker", state="idle", acked=True)
    assert not any(pid and alive(pid) for pid in before.values())


def test_a_command_takes_all_copies_or_one(work: Workspace) -> None:
    pillion = work.up(WORKERS)
    until(lambda: pillion.out.count("I am") == 3, "the copies")
    first = pids(work)
    assert [line.split()[0] for line in succeed(work, "status").splitlines()[1:]] == [
        "worker",
        "worker.1",
        "worker.2",
        "worker.3",
    ]
    assert succeed(work, "signal", "worker.2", "USR1") == "sent SIGUSR1 to worker.2\n"
    pillion.prints("[2] poked")
    assert succeed(work, "logs", "worker.2", "-n", "1").endswith("[2] poked\n")
    assert succeed(work, "logs", "worker.3", "-n", "1").endswith("[3] I am 3 at 21002\n")
    assert succeed(work, "stop", "worker.2") == "worker.2 stopped\n"
    assert succeed(work, "restart", "worker.3") == "worker.3 is running\n"
    second = pids(work)
    assert (second[1], second[2]) == (first[1], None) and second[3] not in (first[3], None)
    assert succeed(work, "start", "worker.2") == "worker.2 is running\n"
    assert pillion.out.count("poked") == 1
    assert "there is no worker.4: worker has 3 copies" in work.run("stop", "worker.4").stderr


def test_a_scale_lasts_until_the_files_own_count_changes(work: Workspace) -> None:
    pillion = work.up(WORKERS, "--scale", "worker=1")
    pillion.prints("| I am 1 at 21000")
    (first,) = pids(work).values()
    succeed(work, "scale", "worker=2")
    succeed(work, "signal", "worker", "USR1")
    pillion.prints("[1] poked")
    succeed(work, "reload")
    assert len(pids(work)) == 2
    work.write("pillion.toml", WORKERS.replace("replicas = 3", "replicas = 4"))
    succeed(work, "reload")
    assert (len(pids(work)), pids(work)[1]) == (4, first)
    assert succeed(work, "scale", "worker=0") == "worker has 0 copies\n"
    assert pids(work) == {} and work.status()["ready"]


def test_a_procfile_is_scaled_as_by_foreman(work: Workspace) -> None:
    work.write("Procfile", "web: echo $PS $PORT; sleep 100\nclock: echo $PS $PORT; sleep 100\n")
    pillion = work.start("up", "--scale", "web=2,clock=1", env={"PORT": "22000"})
    for line in ("[1] web.1 22000", "[2] web.2 22001", "| clock.1 22100"):
        pillion.prints(line)


def test_a_wrapped_job_ends_when_all_copies_have_with_the_status_of_one_that_failed(work: Workspace) -> None:
    script = '[ "$PILLION_REPLICA" != 2 ] || exit 7; sleep .2; echo done'
    done = work.run("run", "--type=progressive", "--replicas=3", "--", "sh", "-c", script)
    assert (done.returncode, done.stdout) == (7, "done\ndone\n")


def test_a_copy_takes_only_its_own_orphans_with_it(work: Workspace) -> None:
    script = "(setsid sleep 100 & echo $! > orphan$PILLION_REPLICA); exec sleep 100"
    work.start("run", "--name=w", "--socket=s", "--", "sh", "-c", script)
    first = work.pid_in("orphan1")
    succeed(work, "scale", "w=2", "--socket=s")
    second = work.pid_in("orphan2")
    succeed(work, "stop", "w.1", "--socket=s")
    assert not alive(first) and alive(second)


def test_a_scale_onto_another_port_is_refused(work: Workspace) -> None:
    work.up(WORKERS + '[process.other]\ncommand = "sleep 100"\nport = 21004\n')
    work.process("worker")
    for scale, why in [
        ("worker=5", "a port that other has"),
        ("worker=1001", "0 to 1000"),
        ("x=1", "no process"),
    ]:
        done = work.run("scale", scale)
        assert done.returncode != 0 and why in done.stderr
    assert len(pids(work)) == 3


@pytest.mark.slow
def test_a_thousand_copies_start_and_stop(work: Workspace) -> None:
    pillion = work.up('[process.worker]\ncommand = ["sleep", "100"]\nreplicas = 1000')
    work.process("worker", detail="1000 of 1000 ready")
    succeed(work, "scale", "worker=500")
    assert len(work.survivors()) == 501
    assert pillion.stop() == 0 and not work.survivors()


PINBOARD = '\n[pinboard]\nurl = "http://127.0.0.1:9"\n'


@pytest.mark.parametrize(
    "settings, reason",
    [
        ("replicas = 1001", "from 0 to 1000"),
        ("replicas = 3\nport = 65534", "those end at 65535"),
        (
            'replicas = 3\nport = 8000\n[process.b]\ncommand = "b"\nport = 8002',
            "process web has this port too",
        ),
        ('port = 8002\n[process.b]\ncommand = "b"\nport = 8000\nreplicas = 3', "8002, the port of copy 3"),
        ('replicas = 2\nport = 8000\nready.http = "http://localhost:8000/"', "write $PORT there"),
        ('replicas = 2\nnamespaces = "/a"\ninstances = "per-id"' + PINBOARD, "a child for each id"),
        ('replicas = 2\nport = 8000\nenv.BIND = ":${PORT}"', "is the first one's"),
        ('expose = ":8000"\nenv.BIND = ":${PORT}"', "chosen only when a child starts"),
        ('expose = ":8000"\nport = 8000', "the expose of web has this port too"),
        (
            'expose = ":8000"\n[process.b]\ncommand = "b"\nexpose = ":8000"',
            "the expose of web has this port too",
        ),
        ('expose = ":8000"\nready.tcp = "8000"', "which is Pillion's"),
        ('expose = "example.com:80"', "an IP address"),
        ('expose = ":8000"\nnamespaces = "/a"', "to life twice"),
        ('replace = "start-first"\nport = 8000', "need a port each"),
        ('replace = "start-first"\nexpose = ":80"\nenv.PORT = "8000"', "remove PORT from its variables"),
        ('replace = "start-first"\nnamespaces = "/a"', "the old child and the new"),
        (
            'replace = "start-first"\nnamespaces = "/a"\ninstances = "per-id"' + PINBOARD,
            "the old child and the new",
        ),
        ('replace = "start-first"\ntype = "progressive"', "run twice"),
        ('replace = "start-first"\nready.http = "http://127.0.0.1:8000"', "could answer the new one's probe"),
        ('namespaces = "/a"\n[process.b]\ncommand = "b"\nnamespaces = "/a"', "web serves /a too"),
        ('namespaces = "/a"' + PINBOARD + 'advertise_url = "http://h/a/b"', "its path begins with /a"),
    ],
)
def test_check_refuses_what_cannot_work(work: Workspace, settings: str, reason: str) -> None:
    work.write("pillion.toml", f'[process.web]\ncommand = "true"\n{settings}\n')
    done = work.run("check", env={"PINBOARD_WORKER_TOKEN": "token"})
    assert done.returncode == 78 and reason in done.stderr, done.stderr
