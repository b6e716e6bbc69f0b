"""Reloads that meet a shutdown, an outage, a request or one another."""

import json
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.common import SANITIZED, free_port, proc_status, until
from support.pillion import Workspace
from support.sandbox import Sandbox

KEPT = '[process.kept]\ncommand = ["sleep", "600"]\n'
SLOW_TO_STOP = (
    "trap 'touch stopping; until [ -e go ]; do sleep .02; done; exit' TERM; touch up; sleep 600 & wait"
)


def reload(work: Workspace, toml: str) -> str:
    work.write("pillion.toml", textwrap.dedent(toml))
    done = work.run("reload")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_process_that_is_removed_and_added_again_follows_its_settings(
    work: Workspace, sandbox: Sandbox
) -> None:
    core = sandbox.core
    both = KEPT + '[process.lazy]\ncommand = "echo up; exec sleep 600"\nstart = "on-command"'
    work.up(both, env=core.env())
    core.has_line("up", run_id=core.start("lazy"))
    reload(work, KEPT)
    reload(work, both)
    core.next_beats(2)
    assert (work.process("lazy")["state"], core.process("lazy").state) == ("idle", "idle")


def test_a_shutdown_ends_though_a_reload_has_turned_the_order_round(work: Workspace) -> None:
    b = '[process.b]\ncommand = ["sleep", "600"]\n'
    a = f'[process.a]\ncommand = "{SLOW_TO_STOP}"\n'
    pillion = work.up(b + a + 'after = ["b"]')
    until((work.dir / "up").exists)
    work.write("pillion.toml", a + 'type = "progressive"\n' + b + 'after = ["a"]')
    work.start("reload")
    until((work.dir / "stopping").exists)
    pillion.process.terminate()
    pillion.prints("shutting down")
    work.write("go", "")
    assert pillion.wait() == 0


def test_a_change_of_type_does_not_wait_for_a_hung_core(work: Workspace, sandbox: Sandbox) -> None:
    app = '[process.app]\ncommand = "echo ran >>runs; exec sleep 600"\n'
    work.up(app, env=sandbox.core.env() | {"SYNAPSYS_REQUEST_TIMEOUT": "10m"})
    sandbox.core.process("app", state="running")
    with sandbox.core.fault(hang=True):
        work.write("pillion.toml", app + 'type = "progressive"')
        work.start("reload")
        until(lambda: work.read("runs") == "ran\nran\n", "the new child", timeout=8)
        assert work.run("start", "app").returncode == 0
    sandbox.core.process("app", state="running", type="progressive")


@pytest.mark.parametrize("meanwhile", ["nothing", "a kill", "a shutdown"])
def test_core_gets_the_end_of_a_process_that_was_removed_in_an_outage(
    work: Workspace, sandbox: Sandbox, meanwhile: str
) -> None:
    core = sandbox.core
    script = "trap 'echo secret; echo farewell >&2; exit' TERM; echo up >&2; sleep 600 & wait"
    pillion = work.up(
        f'state_dir = "state"\n{KEPT}[process.old]\ncommand = "{script}"\nstart = "on-command"\ncapture = "stderr"',
        env=core.env(),
    )
    run = core.start("old")
    core.has_line("up")
    with core.outage():
        pillion.prints("heartbeats to Core")
        assert reload(work, 'state_dir = "state"\n' + KEPT) == "reloaded: removed old\n"
        assert [process["name"] for process in work.status()["processes"]] == ["kept"]
        if meanwhile != "nothing":
            until(
                lambda: any(
                    "stopped" in path.read_text() for path in work.dir.glob("state/journal/old/*.log")
                )
            )
            work.run("stop", "kept")  # It returns once all that came before is saved too.
            pillion.kill() if meanwhile == "a kill" else pillion.stop()
            work.start("up", env=core.env())
    core.process("old", state="idle")
    core.has_line("stopped", run_id=run)
    assert core.messages(run_id=run)[:-1] == ["up", "farewell"]
    until(lambda: [x["name"] for x in core.beats()[-1].body["processes"]] == ["kept"], "a beat without it")


def test_a_reload_returns_though_the_next_puts_back_what_it_removed(work: Workspace) -> None:
    both = f'{KEPT}[process.slow]\ncommand = "{SLOW_TO_STOP}"'
    pillion = work.up(both)
    until((work.dir / "up").exists)
    old = work.process("slow")["pid"]
    work.write("pillion.toml", KEPT)
    first = work.start("reload")
    until((work.dir / "stopping").exists)
    work.write("pillion.toml", both)
    second = work.start("reload")
    until(lambda: pillion.err.count("reloaded") == 2)
    work.write("go", "")
    assert (first.wait(), second.wait()) == (0, 0)
    assert work.process("slow", state="running")["pid"] != old


def test_renaming_the_process_with_namespaces_drains_it(work: Workspace, sandbox: Sandbox) -> None:
    work.write(
        "server.py",
        "import http.server, os, time\n"
        "class Handler(http.server.BaseHTTPRequestHandler):\n"
        "    def do_GET(self):\n"
        "        if 'slow' in self.path: open('asked', 'w')\n"
        "        while 'slow' in self.path and not os.path.exists('go'): time.sleep(0.02)\n"
        "        self.send_response(200); self.end_headers(); self.wfile.write(b'%d' % os.getpid())\n"
        "http.server.ThreadingHTTPServer(('127.0.0.1', int(os.environ['PORT'])), Handler).serve_forever()\n",
    )
    pinboard = sandbox.pinboard
    pinboard.configure(lease=3)
    table = f'command = ["python3", "server.py"]\nnamespaces = ["/rooms"]\nport = {free_port()}'
    pillion = work.up("[process.old]\n" + table, "--listen", f"127.0.0.1:{free_port()}", env=pinboard.env())
    until(lambda: pinboard.fetch("/rooms/1").status == 200)
    old = work.process("old")["pid"]
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(pinboard.fetch, "/rooms/1/slow")
        until((work.dir / "asked").exists)
        work.write("pillion.toml", "[process.new]\n" + table)
        reloading = work.start("reload")
        pillion.prints("reloaded")
        work.write("go", "")
        assert (slow.result().status, slow.result().text) == (200, str(old))
    assert reloading.wait() == 0
    until(lambda: pinboard.fetch("/rooms/1").text == str(work.process("new")["pid"]), "the new child")


def bytes_written(pid: int) -> int:
    return int(Path(f"/proc/{pid}/io").read_text().split("wchar:")[1].split()[0])


@pytest.mark.slow
def test_what_is_written_for_many_processes_grows_with_their_number(
    work: Workspace, sandbox: Sandbox
) -> None:
    count = 2000
    toml = "".join(f'[process.p{n}]\ncommand = ["sleep", "600"]\n' for n in range(count))
    pillion = work.up(toml, "--console", "off", env=sandbox.core.env(operator=True))
    until(lambda: all(x.get("run_id") for x in work.status()["processes"]), "every run id", timeout=120)
    assert bytes_written(pillion.pid) < count * 8000
    assert pillion.stop() == 0


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_old_names_are_forgotten(work: Workspace, sandbox: Sandbox) -> None:
    def named(number: int) -> str:
        return f'state_dir = "state"\n[process.p{number}]\ncommand = ["true"]\ntype = "progressive"'

    pillion = work.up(named(0), "--console", "off", env=sandbox.core.env(operator=True))
    work.process("p0")
    memory = {}
    for number in range(1, 601):
        reload(work, named(number))
        memory[number] = int(proc_status(pillion.pid)["RssAnon"].split()[0])
    until(lambda: len(sandbox.core.beats()[-1].body["processes"]) == 1, "a beat with one process")
    assert SANITIZED or memory[600] - memory[300] < 300
    pillion.stop()
    restarted = work.start("up", env=sandbox.core.env())
    work.process("p600", state="idle")
    restarted.stop()
    assert list(json.loads(work.read("state/state.json"))["processes"]) == ["p600"]


@pytest.mark.parametrize("status", [0, 3])
def test_a_changed_server_waits_for_the_migration_that_came_with_it(work: Workspace, status: int) -> None:
    work.up('[process.web]\ncommand = "exec sleep 600"')
    old = work.process("web", phase="alive")["pid"]
    work.write(
        "pillion.toml",
        f"""
        [process.migrate]
        type = "progressive"
        command = "until [ -e go ]; do sleep .02; done; echo migrated >>order; exit {status}"
        [process.web]
        after = ["migrate"]
        command = "echo web >>order; exec sleep 600"
        """,
    )
    reloading = work.start("reload")
    work.process("migrate", phase="alive")
    assert work.process("web", phase="alive")["pid"] == old
    work.write("go", "")
    assert reloading.wait() == (1 if status else 0)
    assert work.read("order").split() == (["migrated"] if status else ["migrated", "web"])
    assert (work.process("web", phase="alive")["pid"] == old) == bool(status)


def test_removed_processes_stop_in_reverse_order(work: Workspace) -> None:
    db = '[process.db]\ncommand = ["sleep", "600"]\n'
    work.up(f'{KEPT}{db}[process.web]\ncommand = "{SLOW_TO_STOP}"\nafter = ["db"]')
    until((work.dir / "up").exists)
    work.write("pillion.toml", KEPT)
    reloading = work.start("reload")
    until((work.dir / "stopping").exists)
    assert work.process("db")["state"] == "running"
    work.write("go", "")
    assert reloading.wait() == 0
    assert [process["name"] for process in work.status()["processes"]] == ["kept"]


def test_a_new_process_waits_for_the_port_that_a_changed_one_gives_up(work: Workspace) -> None:
    port = free_port()
    old = f'[process.old]\ncommand = "{SLOW_TO_STOP}"\n'
    work.up(f"{old}port = {port}")
    until((work.dir / "up").exists)
    work.write("pillion.toml", f"{old}{KEPT}port = {port}")
    reloading = work.start("reload")
    until((work.dir / "stopping").exists)
    assert not work.process("kept").get("pid")
    work.write("go", "")
    assert reloading.wait() == 0
    work.process("kept", phase="alive")


def test_a_reload_does_not_report_an_earlier_failure(work: Workspace) -> None:
    job = '[process.job]\ntype = "progressive"\nstart = "on-command"\ncommand = '
    work.up(job + '"false"')
    work.process("job")
    assert work.run("start", "--wait", "job").returncode == 1
    assert reload(work, job + '"true"') == "reloaded: changed job\n"
