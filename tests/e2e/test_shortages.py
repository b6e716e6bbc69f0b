"""When threads, descriptors, memory or disk run out, no healthy child pays for it."""

import os
import re
import resource
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import stateful_apps
from support.common import BUILD, PILLION, SANITIZED, free_port, proc_status, until
from support.mixed_load import MixedLoad
from support.pillion import Workspace
from support.sandbox import Sandbox

SEEDS = [*range(1, 3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 11))]

LEAKER = """
import os, threading, time
while not os.path.exists("leak"): time.sleep(0.01)
threading.stack_size(65536)
while os.path.exists("leak"):
    try: threading.Thread(target=time.sleep, args=[600], daemon=True).start()
    except RuntimeError: open("exhausted", "w"); time.sleep(0.001)
os._exit(0)
"""


limits_tasks = pytest.mark.skipif(
    os.geteuid() != 0, reason="the limit counts all of a user's tasks, so it takes a user of its own"
)


def own_user() -> list[str]:
    to_reach_files = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    return ["setpriv", f"--reuid={1_000_000 + os.getpid()}", *to_reach_files]


def limited(kind: int, limit: int) -> None:
    resource.setrlimit(kind, (limit, limit))


def skip_unless_runs(prefix: list[str], work: Workspace) -> None:
    if subprocess.run([*prefix, "true"], cwd=work.dir, capture_output=True).returncode != 0:
        pytest.skip(f"{prefix[0]} is not allowed here")


@pytest.mark.parametrize("seed", SEEDS)
def test_calls_that_fail_at_random_cost_no_child_and_no_line(
    work: Workspace, sandbox: Sandbox, seed: int
) -> None:
    switch = work.dir / "failures"
    load = MixedLoad(work, sandbox, [str(BUILD / "tests/faults/fail-calls"), str(seed), "15", str(switch)])
    switch.touch()
    load.run()
    kinds = {"spawn", "thread", "open", "pipe", "socket", "accept", "watch", "write", "send"}

    def all_have_failed() -> bool:
        load.command("reload")  # Nothing else takes a new thread.
        return set(switch.read_text().split()) == kinds

    until(all_have_failed, "each kind of call to have failed")
    switch.unlink()
    load.check()
    assert max(Counter(re.findall(".*warning.*", load.pillion.err)).values()) <= 5


@limits_tasks
def test_a_child_that_uses_up_the_tasks_costs_the_others_nothing(work: Workspace, sandbox: Sandbox) -> None:
    work.write("leaker.py", LEAKER)
    leaker = '[process.leaker]\ncommand = ["python3", "leaker.py"]'
    load = MixedLoad(work, sandbox, own_user(), leaker, preexec_fn=lambda: limited(resource.RLIMIT_NPROC, 40))
    work.write("leak", "")
    until((work.dir / "exhausted").exists, "the tasks to run out")
    with sandbox.core.fault(hang=True, times=1):
        load.run(orders=False)
    sandbox.core.set_token("rotated")
    work.write("token", "rotated")
    sandbox.core.next_beats(3)
    assert work.status("--socket=control")["core"]["reachable"]
    load.pillion.prints("Resource temporarily unavailable")
    (work.dir / "leak").unlink()
    load.check()


@limits_tasks
@pytest.mark.parametrize("probe", ["exec timeout 9 true", "/bin/true; true"])
def test_a_probe_that_starts_but_cannot_fork_counts_for_nothing(work: Workspace, probe: str) -> None:
    command = f'["bash", "-c", "echo >>tries; {probe}"]'
    live = f'{{ exec = {command}, interval = "20ms", timeout = "2s", failures = 1 }}'
    work.write("pillion.toml", f'[process.app]\ncommand = ["sleep", "600"]\nlive = {live}')
    pillion = work.spawn([*own_user(), PILLION, "up"])
    pillion.prints("started app")
    in_use = int(proc_status(pillion.pid)["Threads"]) + 1
    subprocess.run([*own_user(), "prlimit", f"--pid={pillion.pid}", f"--nproc={in_use + 1}"], check=True)
    pillion.prints("Resource temporarily unavailable")
    before = len(work.read("tries"))
    until(lambda: len(work.read("tries")) >= before + 2, "a whole check under the limit")
    assert work.process("app", ready=True)["restarts"] == 0


def test_the_load_passes_with_few_descriptors(work: Workspace, sandbox: Sandbox) -> None:
    load = MixedLoad(work, sandbox, [], preexec_fn=lambda: limited(resource.RLIMIT_NOFILE, 96))
    host, port = sandbox.pinboard.session().advertise_url.removeprefix("http://").split(":")
    with ExitStack() as idlers:
        for _ in range(200):
            idlers.enter_context(socket.create_connection((host, int(port))))
        load.run()
    load.check()


@pytest.mark.skipif(SANITIZED, reason="a sanitizer needs terabytes of address space")
def test_the_load_passes_in_a_small_address_space(work: Workspace, sandbox: Sandbox) -> None:
    flood = (
        f'[process.flood]\ncommand = "yes {"x" * 200} | head -n 500000; exec sleep 600"\nstart = "on-command"'
    )
    load = MixedLoad(work, sandbox, [], flood, preexec_fn=lambda: limited(resource.RLIMIT_AS, 48 << 20))
    sandbox.core.start("flood")
    load.run()
    load.check()


def test_the_load_passes_on_a_full_disk(work: Workspace, sandbox: Sandbox) -> None:
    (work.dir / "state").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=128k tmpfs state && exec "$@"', "sh"]
    skip_unless_runs(mounted, work)
    load = MixedLoad(work, sandbox, mounted)
    load.run()
    load.pillion.prints("No space left on device")
    load.check()


def test_slow_requests_cannot_take_the_descriptors_that_supervision_needs(
    work: Workspace, sandbox: Sandbox
) -> None:
    port = free_port()
    work.write(
        "pillion.toml",
        f"""
        [process.web]
        command = ["{sys.executable}", "{stateful_apps.__file__}", "http", "web"]
        namespaces = ["/threads"]
        instances = "stateless"
        live = {{ tcp = "localhost:$PORT", interval = "100ms", timeout = "20s", failures = 1 }}
        [process.other]
        command = "sleep 600"
        live = {{ exec = ["true"], interval = "100ms", timeout = "20s", failures = 1 }}
        """,
    )
    limit = 256
    flags = ["up", f"--listen=127.0.0.1:{port}"]
    pillion = work.start(*flags, env=sandbox.env(), preexec_fn=lambda: limited(resource.RLIMIT_NOFILE, limit))
    head = f"Host: x\r\nPinboard-Proxy-Secret: {sandbox.pinboard.session().secret}\r\n\r\n"
    with ExitStack() as stack:
        clients = []
        for _ in range(limit):
            clients.append(stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60)))
            clients[-1].sendall(f"GET /threads/a/?until=release HTTP/1.1\r\n{head}".encode())
        pillion.prints("they get 503")
        assert work.run("restart", "other").returncode == 0
        sandbox.core.next_beats(2)
        assert [process["restarts"] for process in work.status()["processes"]] == [0, 1]
        work.write("release", "")
        statuses = Counter(client.recv(12) for client in clients)
    assert statuses.keys() == {b"HTTP/1.1 200", b"HTTP/1.1 503"}
    assert pillion.err.count("they get 503") == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="Pillion may hide its descriptors from other users than root")
def test_the_alarm_is_on_the_clock_that_counts_a_suspend(work: Workspace) -> None:
    pillion = work.start("run", "--", "sh", "-c", "echo up; exec sleep 600")
    pillion.prints("up")
    info = "".join(path.read_text() for path in Path(f"/proc/{pillion.pid}/fdinfo").iterdir())
    assert re.findall(r"clockid: (\d+)", info) == [str(time.CLOCK_BOOTTIME)]
