"""`pillion up`: restarts, order, probes and hooks, with real children."""

import os
import re
import resource
import shutil
import signal
import socket
from pathlib import Path

import pytest
from support.common import ROOT, alive, children_of, free_port, until
from support.pillion import Workspace
from support.sandbox import Sandbox, fetch


def test_the_queue_example(work: Workspace, sandbox: Sandbox) -> None:
    shutil.copytree(ROOT / "examples/queue", work.dir, dirs_exist_ok=True)
    port = free_port()
    toml = work.read("pillion.toml").replace("port = 8000", f"port = {port}")
    core = sandbox.core
    pillion = work.up(toml, env=core.env(operator=True))

    before = {name: work.process(name, ready=True)["pid"] for name in ["redis", "web", "worker"]}
    started = [line.split()[2] for line in pillion.err.splitlines() if line.startswith("pillion: started")]
    assert started == ["redis", "migrate", "web", "worker"]
    assert work.process("migrate", state="idle")["exit_code"] == 0
    fetch(f"http://127.0.0.1:{port}/", "POST", b"first")
    core.has_line("done: first", "worker")

    os.kill(before["worker"], signal.SIGKILL)
    work.process("worker", restarts=1, ready=True)
    assert [work.process(name)["pid"] for name in ["redis", "web"]] == [before["redis"], before["web"]]

    core.stop("web")
    assert work.process("web", state="idle")["stopped_by"] == "core"
    core.start("web")
    web = work.process("web", ready=True)["pid"]

    work.write("pillion.toml", toml.replace('"done"', '"finished"'))
    assert work.run("reload").stdout == "reloaded: changed worker\n"
    fetch(f"http://127.0.0.1:{port}/", "POST", b"second")
    core.has_line("finished: second", "worker")
    assert [work.process(name)["pid"] for name in ["redis", "web"]] == [before["redis"], web]

    assert pillion.stop() == 0
    last = {name: core.lines(name)[-2:] for name in before}
    assert [last[name][0].message for name in ["web", "worker"]] == ["web server stopped", "worker stopped"]
    assert "ready to exit" in last["redis"][0].message
    assert core.has_line("Received SIGTERM", "redis").timestamp > max(
        last["web"][1].timestamp, last["worker"][1].timestamp
    )
    assert {process.state for process in core.processes()} == {"idle"}


def test_an_essential_process_ends_everything_with_its_status(work: Workspace) -> None:
    pillion = work.up(
        """
        [process.db]
        command = "echo $$ >pid; exec sleep 600"
        ready = { exec = ["test", "-s", "pid"] }
        [process.tests]
        command = "exit 3"
        type = "progressive"
        essential = true
        after = ["db"]
        """
    )
    assert pillion.wait() == 3
    assert not alive(work.pid_in("pid"))


def test_a_process_that_cannot_be_spawned_disturbs_nothing_and_is_retried(work: Workspace) -> None:
    pillion = work.up('[process.late]\ncommand = ["./late"]\n[process.other]\ncommand = ["sleep", "600"]')
    assert "not found" in work.process("late", state="failed")["detail"]
    other = work.process("other", state="running")["pid"]
    work.write("draft", "#!/bin/sh\nexec sleep 600").chmod(0o755)
    (work.dir / "draft").rename(work.dir / "late")
    work.process("late", state="running")
    assert work.process("other")["pid"] == other
    assert (pillion.out + pillion.err).count("not found") == 1


def test_a_failed_release_says_who_waits_and_leaves_the_first_port_to_web(work: Workspace) -> None:
    work.write("Procfile", "release: test -e ok\nweb: echo port $PORT; exec sleep 600")
    pillion = work.start("up", env={"PORT": "8080"})
    pillion.prints("web is waiting for release (failed)")
    work.write("ok", "")
    work.run("start", "release")
    pillion.prints("port 8080")


def test_a_crash_loop_backs_off_and_a_stop_ends_it(work: Workspace) -> None:
    work.up('[process.loop]\ncommand = "exit 1"')
    until(lambda: float(work.process("loop").get("retry_in_seconds", 0)) > 0.5, "a long back-off")
    assert work.run("stop", "loop").returncode == 0
    stopped = work.process("loop")
    assert stopped["state"] == "idle" and "retry_in_seconds" not in stopped and stopped["restarts"] < 8


def test_a_server_that_crashes_at_each_start_is_shown_as_crashing(work: Workspace) -> None:
    work.up('[process.web]\ncommand = "sleep 600"')
    work.process("web", ready=True)
    work.write("pillion.toml", '[process.web]\ncommand = "sleep 0.3; exit 1"')
    reload = work.run("reload")
    assert reload.returncode == 1 and "web keeps failing: exited with status 1" in reload.stderr
    crashing = work.process("web", condition="crashing")
    assert (crashing["state"], crashing["pid"]) == ("running", None) and "uptime_seconds" not in crashing
    until(lambda: "web crashing - - " in " ".join(work.run("status").stdout.split()), "the table")


@pytest.mark.parametrize("status, limit", [(0, 2), (1, 2), (1, 0)])
def test_giving_up_is_said(work: Workspace, status: int, limit: int) -> None:
    done = work.run("run", "--restart", "always", "--max-restarts", str(limit), "sh", "-c", f"exit {status}")
    assert done.returncode == status and f"giving up after {limit} restarts" in done.stderr


@pytest.mark.parametrize("pty", ["false", "true"])
def test_an_endless_process_has_a_silent_stdin_and_a_job_an_empty_one(work: Workspace, pty: str) -> None:
    work.up(
        f"""
        [process.server]
        command = "timeout --foreground 0.3 cat /dev/stdin"
        restart = "never"
        pty = {pty}
        [process.job]
        command = "cat"
        type = "progressive"
        pty = {pty}
        """
    )
    assert work.process("server", state="failed")["exit_code"] == 124
    assert work.process("job", state="idle")["exit_code"] == 0


@pytest.mark.parametrize("console", ["prefix", "json"])
def test_a_progress_bar_shows_and_is_stored_now_and_then(work: Workspace, console: str) -> None:
    work.write("Procfile", "bar: n=0; while :; do printf '\\rstep %d.' $((n += 1)); sleep 0.02; done")
    pillion = work.start("up", "--console", console)
    until(lambda: work.run("logs").stdout.count("step") >= 2 and pillion.out.count("step") >= 2, "two states")
    steps = [int(number) for number in re.findall(r"step (\d+)\.", work.run("logs").stdout)]
    assert steps == sorted(set(steps)) and steps[0] <= 50 and len(steps) < steps[-1] / 5


def test_a_bars_last_state_is_stored_once(work: Workspace) -> None:
    work.write("Procfile", "bar: printf 'all\\r'; until [ -e go ]; do sleep 0.02; done; echo; echo next; cat")
    work.start("up")
    until(lambda: "| all" in work.run("logs").stdout, "the state")
    work.write("go", "")
    until(lambda: "| next" in work.run("logs").stdout, "the next line")
    assert work.run("logs").stdout.count("| all") == 1


@pytest.mark.parametrize(
    "probe",
    [
        'http = "http://localhost:$PORT/"',
        'tcp = "127.0.0.1:$PORT"',
        'exec = ["test", "-e", "serving"]',
        "notify = true",
    ],
)
def test_each_kind_of_ready_probe_holds_back_what_comes_after(work: Workspace, probe: str) -> None:
    work.write(
        "server.py",
        "import http.server, os, signal, socket\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]); print('loading')\n"
        "signal.sigwait([signal.SIGUSR1])\n"
        "server = http.server.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), http.server.SimpleHTTPRequestHandler)\n"
        "open('serving', 'w')\n"
        "if address := os.environ.get('NOTIFY_SOCKET'):\n"
        "    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'STATUS=x\\nREADY=1', '\\0' + address[1:])\n"
        "server.serve_forever()\n",
    )
    pillion = work.up(
        f"""
        [process.server]
        command = ["python3", "server.py"]
        port = {free_port()}
        ready = {{ {probe} }}
        [process.client]
        command = ["sleep", "600"]
        after = ["server"]
        """,
        env={"HTTP_PROXY": "http://127.0.0.1:1"},
    )
    pillion.prints("loading")
    client = work.process("client")
    assert (client["state"], client["pid"], client["detail"]) == (
        "running",
        None,
        "waiting for server (not ready)",
    )
    work.run("signal", "server", "USR1")
    work.process("client", ready=True)


def test_a_failing_live_probe_restarts_the_child(work: Workspace) -> None:
    work.up(
        """
        [process.app]
        command = "rm -f sick; exec sleep 600"
        live = { exec = ["test", "!", "-e", "sick"], interval = "100ms" }
        """
    )
    first = work.process("app", ready=True)["pid"]
    until(lambda: work.write("sick", "") and work.process("app")["restarts"], "a restart")
    assert not alive(first)


def test_a_stop_command_stands_in_for_the_signal(work: Workspace) -> None:
    pillion = work.up(
        """
        [process.app]
        command = "trap 'echo TERM' TERM; echo up; until [ -e quit ]; do sleep 0.02; done; echo polite"
        stop_command = "touch quit; sleep 0.3; touch cleaned"
        """
    )
    pillion.prints("| up")
    assert pillion.stop() == 0
    assert "polite" in pillion.out and "TERM" not in pillion.out
    assert (work.dir / "cleaned").exists()


def test_a_stop_url_gets_a_post(work: Workspace) -> None:
    work.write(
        "server.py",
        "import http.server, os\n"
        "class Handler(http.server.BaseHTTPRequestHandler):\n"
        "    def do_POST(self): print('asked at', self.path); self.send_response(204); self.end_headers()\n"
        "server = http.server.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), Handler)\n"
        "print('listening', flush=True); server.handle_request()\n",
    )
    flags = ["--port", str(free_port()), "--stop-url", "http://127.0.0.1:$PORT/quit"]
    pillion = work.start("run", *flags, "--", "python3", "server.py")
    pillion.prints("listening")
    assert pillion.stop() == 0
    assert "asked at /quit" in pillion.out


def test_a_second_up_refuses_and_a_second_run_goes_on_without_core(work: Workspace, sandbox: Sandbox) -> None:
    env = sandbox.core.env() | {"SYNAPSYS_WORKER_NAME": "twin"}
    work.up('[process.app]\ncommand = ["sleep", "600"]', env=env)
    first = work.process("app", state="running")["pid"]
    for flags, cause in ("", "state directory"), ("--state-dir other", 'the worker "twin"'):
        second = work.run("up", *flags.split(), env=env)
        assert second.returncode == 125 and cause in second.stderr
    wrapped = work.run("run", "--name", "other", "--", "echo", "ran", env=env)
    assert (wrapped.returncode, wrapped.stdout) == (0, "ran\n") and "without Core" in wrapped.stderr
    assert [process.name for process in sandbox.core.processes()] == ["app"]
    assert alive(first)


def test_a_state_directory_of_a_newer_format_is_refused_and_untouched(work: Workspace) -> None:
    work.write("state/format", "3\n")
    for command in "run --state-dir state -- true", "logs --state-dir state":
        refused = work.run(*command.split())
        assert refused.returncode != 0 and "newer Pillion" in refused.stderr
    assert os.listdir(work.dir / "state") == ["format"]


def test_an_unwritable_default_state_directory_costs_a_warning(work: Workspace) -> None:
    pillion = work.up('[process.app]\ncommand = "echo hello"\nessential = true', env={"HOME": "/proc/none"})
    assert pillion.wait() == 0
    assert "hello" in pillion.out and "state directory" in pillion.err


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="Pillion hides its descriptors from other users than root")
def test_descriptors_are_stable_over_a_thousand_restarts(work: Workspace) -> None:
    pillion = work.up(
        '[process.app]\ncommand = ["sleep", "600"]',
        "--socket",
        "control",
        "--state-dir",
        "none",
        "--console",
        "off",
    )
    work.process("app", "--socket", "control", ready=True)

    def restart(times: int) -> None:
        # Straight to the socket: `pillion restart` would wait for each new child to prove itself.
        for _ in range(times):
            (old,) = children_of(pillion.pid)
            with socket.socket(socket.AF_UNIX) as control:
                control.connect(f"/proc/{pillion.pid}/cwd/control")
                control.sendall(b"POST /restart?name=app HTTP/1.1\r\nHost: pillion\r\n\r\n")
                until(lambda: set(children_of(pillion.pid)) - {old}, "a new child")

    def descriptors() -> int:
        return len(os.listdir(f"/proc/{pillion.pid}/fd"))

    restart(1)
    work.process("app", "--socket", "control", restarts=1)
    held = Path(f"/proc/{pillion.pid}/fd")
    until(lambda: any("inotify" in os.path.realpath(fd) for fd in held.iterdir()), "the watch on the socket")
    before = descriptors()
    restart(1000)
    work.process("app", "--socket", "control", restarts=1001)
    until(lambda: descriptors() <= before, "the count of descriptors to settle")


def test_a_thousand_processes_under_a_soft_limit_of_1024_descriptors(
    work: Workspace, sandbox: Sandbox
) -> None:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    work.write(
        "pillion.toml",
        "".join(f'[process.p{n}]\ncommand = "ulimit -Sn; exec sleep 600"\n' for n in range(1000)),
    )
    pillion = work.start("up", env=sandbox.core.env(), preexec_fn=limit)
    until(lambda: pillion.out.count("| 1024\n") == 1000, "every child to print its limit", timeout=90)
    until(
        lambda: [process.state for process in sandbox.core.processes()] == ["running"] * 1000, "Core's view"
    )
    assert len(work.survivors()) >= 1000
    assert pillion.stop() == 0
    assert work.survivors() == []
    assert {process.state for process in sandbox.core.processes()} == {"idle"}
