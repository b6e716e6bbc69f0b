"""Programs that others wrote, run from a Procfile as people run them."""

import os
import signal
import socket
from pathlib import Path

import pytest
from support.common import alive, children_of, free_port, until
from support.pillion import Workspace
from support.sandbox import fetch

TASKS = """
import os, pathlib, time, celery

app = celery.Celery("tasks", broker="redis+socket://" + os.path.abspath("redis.sock"))

@app.task
def work():
    pathlib.Path("begun").write_text("yes")
    while not os.path.exists("release"):
        time.sleep(0.02)
    pathlib.Path("finished").write_text("yes")
"""

WSGI = "def app(environ, start):\n    start('200 OK', [])\n    return [b'hello']\n"


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_nginx_conf(work: Workspace, port: int) -> str:
    """Gives the command, which lacks `daemon off`."""
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    server = f"server {{ listen 127.0.0.1:{port}; return 200 hello; }}"
    work.write("nginx.conf", f"pid nginx.pid; events {{}} http {{ access_log off; {paths} {server} }}")
    return f"nginx -p {work.dir} -c nginx.conf -e error.log"


@pytest.mark.parametrize(
    "prefix, ending",
    [("", "stop"), ("", "restart"), ("", "TERM"), (". ./settings && ", "stop"), ("./wrapper ", "stop")],
)
def test_celery_finishes_its_task(work: Workspace, prefix: str, ending: str) -> None:
    work.write("tasks.py", TASKS)
    work.write("settings", "")
    work.write("wrapper", '#!/bin/sh\n"$@"\n').chmod(0o755)
    work.spawn(["redis-server", "--port", "0", "--unixsocket", "redis.sock"])
    until((work.dir / "redis.sock").exists, "Redis")
    options = "--concurrency 1 --without-mingle --without-gossip"
    work.write("Procfile", f"worker: {prefix}celery -A tasks worker {options}")
    pillion = work.start("up")
    assert work.spawn(["celery", "-A", "tasks", "call", "tasks.work"]).wait() == 0
    until(lambda: work.read("begun"), "the task to begin")

    order = pillion if ending == "TERM" else work.start(ending, "worker")
    if ending == "TERM":
        pillion.signal(signal.SIGTERM)
    pillion.prints("Warm shutdown")
    work.write("release", "")
    assert order.wait() == 0
    assert work.read("finished") and "WorkerLostError" not in pillion.out + pillion.err
    if "wrapper" not in prefix:
        pillion.prints("stopped: exited with status 0")


@pytest.mark.parametrize("suffix", ["", " 2>&1 | cat"])
def test_gunicorn_does_not_outlive_a_killed_pillion(work: Workspace, suffix: str) -> None:
    port = free_port()
    work.write("hello.py", WSGI)
    work.write("Procfile", f"web: gunicorn --workers 2 --bind 127.0.0.1:$PORT hello:app{suffix}")
    pillion = work.start("up", env={"PORT": str(port)})
    until(lambda: (pillion.out + pillion.err).count("Booting worker") == 2, "the workers")
    assert fetch(f"http://127.0.0.1:{port}/").body == b"hello"
    pillion.kill()
    until(lambda: not work.survivors(), "gunicorn to die")
    assert not listens(port)


def test_esbuild_keeps_watching(work: Workspace) -> None:
    work.write("a.js", "console.log('first')")
    work.write("Procfile", "js: esbuild a.js --outfile=out.js --watch")
    work.start("up")
    until(lambda: "first" in work.read("out.js"), "the first build")
    work.write("a.js", "console.log('second')")
    until(lambda: "second" in work.read("out.js"), "the second build")
    assert work.process("js", state="running")["restarts"] == 0


def test_nginx_without_daemon_off_ends_the_same_way_every_time(work: Workspace) -> None:
    port = free_port()
    work.write("Procfile", f"web: {write_nginx_conf(work, port)}\nother: sleep 600")
    pillion = work.start("up")
    for attempt in range(1, 21):
        assert "left programs running" in work.process("web", state="failed")["detail"]
        assert not listens(port) and len(children_of(pillion.pid)) == 1
        until(lambda: pillion.err.count("daemon off") == attempt, "the cure")
        if attempt < 20:
            assert work.run("start", "web").returncode == 1


def test_a_daemon_is_its_survivors(work: Workspace) -> None:
    port = free_port()
    pillion = work.up(f'[process.web]\ncommand = "{write_nginx_conf(work, port)}"\ndaemon = true')
    master = work.pid_in("nginx.pid")
    work.process("web", state="running", pid=master)
    assert fetch(f"http://127.0.0.1:{port}/").body == b"hello"

    os.kill(master, signal.SIGKILL)
    until(lambda: work.pid_in("nginx.pid") != master, "a new master")
    work.process("web", restarts=1, pid=work.pid_in("nginx.pid"))
    assert work.run("stop", "web").stdout == "web stopped\n"
    assert not listens(port) and children_of(pillion.pid) == []

    assert work.run("start", "web").returncode == 0
    pillion.kill()
    until(lambda: not listens(port), "nginx to die with Pillion")


@pytest.mark.parametrize("daemon", [False, True])
def test_unicorn_replaces_its_master(work: Workspace, daemon: bool) -> None:
    port = free_port()
    work.write("config.ru", "run ->(env) { [200, {}, ['hello']] }")
    command = f"unicorn --listen 127.0.0.1:{port}"
    pillion = work.up(f'[process.web]\ncommand = "{command}"\ndaemon = {str(daemon).lower()}')
    pillion.prints("master process ready")
    old = work.process("web")["pid"]
    work.run("signal", "web", "USR2")
    until(lambda: pillion.err.count("master process ready") == 2, "the new master")
    work.run("signal", "web", "QUIT")
    until(lambda: not alive(old), "the old master to end")
    if daemon:
        until(lambda: work.process("web")["pid"] not in (old, None), "the new pid")
        new = work.process("web")["pid"]
        assert b"unicorn master" in Path(f"/proc/{new}/cmdline").read_bytes()
        assert fetch(f"http://127.0.0.1:{port}/").body == b"hello"
        assert work.process("web", state="running")["restarts"] == 0
    else:
        work.process("web", state="failed")
        assert "daemon = true" in pillion.err and not listens(port)
