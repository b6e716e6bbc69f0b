"""/livez, /readyz, /metrics and sd_notify."""

import contextlib
import socket
import subprocess

from support.common import free_port, until
from support.pillion import Workspace
from support.sandbox import Sandbox, fetch


def test_readiness_follows_the_child_and_liveness_does_not(work: Workspace) -> None:
    admin = f"127.0.0.1:{free_port()}"
    work.up(
        '[process.app]\ncommand = ["sleep", "600"]\nready = { exec = "test -e ok" }', "--admin-listen", admin
    )
    work.process("app", state="running")
    unready = fetch(f"http://{admin}/readyz")
    assert (unready.status, unready.text) == (503, "app is not ready\n")
    work.write("ok", "")
    work.process("app", ready=True)
    assert fetch(f"http://{admin}/readyz").status == 200
    work.run("stop", "app")
    assert [fetch(f"http://{admin}/{path}").status for path in ["readyz", "livez"]] == [503, 200]


def test_the_admin_port_is_read_only_and_silent_clients_do_not_block_it(work: Workspace) -> None:
    port = free_port()
    work.up('[process.app]\ncommand = ["sleep", "600"]', "--admin-listen", f"127.0.0.1:{port}")
    work.process("app", state="running")
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(100)]
        assert fetch(f"http://127.0.0.1:{port}/livez").status == 200
        silent[0].sendall(b"GET /livez HTTP/1.1\r\nHost: x\r\n\r\n")
        assert (
            silent[0].recv(12) == b"HTTP/1.1 200"
        ), "the answer came only once the silent ones had timed out"
    assert fetch(f"http://127.0.0.1:{port}/stop?name=app", "POST").status == 405
    assert [fetch(f"http://127.0.0.1:{port}/{path}").status for path in ["status", "logs"]] == [404, 404]


def test_metrics_satisfy_promtool_and_count_what_happened(work: Workspace, sandbox: Sandbox) -> None:
    admin = f"127.0.0.1:{free_port()}"
    work.up(
        """
        [process.web]
        command = "exec python3 -m http.server -b 127.0.0.1 $PORT"
        namespaces = ["/a"]
        [process.'odd"name\\']
        command = "seq 3; exit 1"
        max_restarts = 1
        """,
        *("--admin-listen", admin, "--listen", f"127.0.0.1:{free_port()}"),
        env=sandbox.env(operator=True),
    )
    sandbox.pinboard.session()
    sandbox.pinboard.fetch("/a/1/")
    odd = r'process="odd\"name\\"'
    expected = {
        f'pillion_process_state{{{odd},state="failed"}} 1',
        f"pillion_process_restarts_total{{{odd}}} 1",
        f"pillion_core_lines_sent_total{{{odd}}} 10",
        f"pillion_core_lines_waiting{{{odd}}} 0",
        "pillion_core_up 1",
        "pillion_pinboard_ids 1",
    }
    until(lambda: expected <= set(fetch(f"http://{admin}/metrics").text.splitlines()), str(expected))
    text = fetch(f"http://{admin}/metrics").text
    assert "\npillion_pinboard_lease_age_seconds " in text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)


def test_systemd_hears_of_readiness_status_the_watchdog_and_the_stop(work: Workspace) -> None:
    heard: list[str] = []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(30)

        def hears(line: str) -> None:
            while line not in heard:
                heard.extend(systemd.recv(4096).decode().splitlines())

        env = {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode(), "WATCHDOG_USEC": "3000000"}
        pillion = work.up(
            """
            [process.migrate]
            command = "env >seen; until [ -e go ]; do sleep 0.02; done"
            type = "progressive"
            [process.web]
            command = ["sleep", "600"]
            after = ["migrate"]
            [process.crashing]
            command = "exit 1"
            ready = { notify = true }
            """,
            env=env,
        )
        hears("WATCHDOG=1")
        hears("EXTEND_TIMEOUT_USEC=15000000")
        assert "READY=1" not in heard
        work.write("go", "")
        hears("READY=1")
        hears("STATUS=running: web; crashing: crashing; idle: migrate")
        pillion.process.terminate()
        hears("STOPPING=1")
    assert "NOTIFY_SOCKET" not in work.read("seen") and "WATCHDOG" not in work.read("seen")
