"""Restarts, reloads and scaling under load, with no failed request."""

import json
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
from support import abrupt_server
from support.common import free_port, until
from support.load import Load
from support.pillion import Workspace
from support.sandbox import Sandbox, fetch

ABRUPT = [sys.executable, "-S", abrupt_server.__file__]
GUNICORN = ["gunicorn", "shop:application"]
DJANGO_SITE = """
import os, time
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import JsonResponse
from django.urls import re_path

if os.environ["RELEASE"] == "broken":
    import a_module_that_was_forgotten

def view(request):
    if request.method == "POST":
        with open("posts", "ab") as posts:
            posts.write(request.body + b"\\n")
    time.sleep(float(request.GET.get("sleep", 0)))
    return JsonResponse({"release": os.environ["RELEASE"], "pid": os.getppid()})

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="for the test")
urlpatterns = [re_path("", view)]
application = get_wsgi_application()
"""


class Site:
    """One process, `web`, behind `expose` or behind Pinboard."""

    def __init__(
        self, work: Workspace, command: list[str], more: str = "", sandbox: Sandbox | None = None
    ) -> None:
        self.work, port = work, free_port()
        work.write("shop.py", DJANGO_SITE)
        self._toml = f"[process.web]\ncommand = {json.dumps(command)}\n{more}\n"
        if sandbox:
            self._toml = f'pinboard.listen = "127.0.0.1:{port}"\n{self._toml}namespaces = ["/threads"]\n'
        else:
            self._toml += f'expose = "127.0.0.1:{port}"\n'
        self.url = sandbox.pinboard.url if sandbox else f"http://127.0.0.1:{port}"
        self.write("1")
        self.pillion = work.start("up", env=sandbox.pinboard.env() if sandbox else {})
        until(lambda: bool(work.status()["ready"]), "the site to be ready")

    def write(self, release: str) -> None:
        self.work.write("pillion.toml", f'{self._toml}env.RELEASE = "{release}"\n')

    def command(self, *args: str) -> str:
        done = self.work.run(*args)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, query: str = "") -> Any:
        reply = fetch(f"{self.url}/threads/one/{query}")
        assert reply.status == 200, reply.text
        return reply.json()

    def pids(self) -> list[int]:
        return [copy["pid"] for copy in self.work.process("web")["replicas"]]


@pytest.mark.timeout(300)
@pytest.mark.parametrize("behind", ["expose", "shared", "stateless"])
@pytest.mark.parametrize("server", ["abrupt", pytest.param("django", marks=pytest.mark.slow)])
def test_no_request_fails_through_restarts_a_reload_and_scaling(
    work: Workspace, sandbox: Sandbox, server: str, behind: str
) -> None:
    command = ABRUPT if server == "abrupt" else GUNICORN
    site = (
        Site(work, command) if behind == "expose" else Site(work, command, f'instances = "{behind}"', sandbox)
    )
    with Load(site.url) as load:
        for _ in range(20):
            site.command("restart", "web")
            load.goes_on()
        site.write("2")
        assert site.command("reload") == "reloaded: changed web\n"
        (first,) = site.pids()
        assert site.command("scale", "web=4") == "web has 4 copies\n"
        load.goes_on()
        four = site.pids()
        assert four[0] == first and len(set(four)) == 4
        site.command("restart", "web")
        replaced = site.pids()
        assert not set(replaced) & set(four)
        site.command("scale", "web=1")
        assert site.pids() == replaced[:1]
    assert site.get()["release"] == "2"
    assert work.process("web")["restarts"] == 25
    assert sorted(work.read("posts").splitlines()) == sorted(load.posted), "each POST is acted on once"


def test_no_request_fails_through_a_restart_of_the_children_of_ids(work: Workspace, sandbox: Sandbox) -> None:
    site = Site(work, ABRUPT, 'instances = "per-id"', sandbox)
    with ThreadPoolExecutor(1) as client:
        slow = client.submit(site.get, "?sleep=0.5")
        site.pillion.prints("began")
        restart = work.start("restart", "web")
        pids = [site.get()["pid"]]
        while restart.process.poll() is None:
            pids.append(site.get()["pid"])
        assert restart.wait() == 0 and site.get()["pid"] != slow.result()["pid"]


@pytest.mark.parametrize("command, status", [(ABRUPT, 1), (GUNICORN, 3)], ids=["abrupt", "django"])
def test_with_start_first_a_broken_release_leaves_the_old_one_serving(
    work: Workspace, command: list[str], status: int
) -> None:
    site = Site(work, command, 'replace = "start-first"')
    old = site.pids()
    with Load(site.url):
        site.write("broken")
        for args in (["reload"], ["restart", "web"]):
            done = work.run(*args)
            assert done.returncode == 1
            assert f"the new web failed: exited with status {status}" in done.stderr
            assert "the old child serves on" in done.stderr
            assert site.pids() == old and site.get()["release"] == "1"
        assert "the last restart halted" in site.command("status")
        site.write("2")
        site.command("reload")
        assert site.get()["release"] == "2"


def test_with_start_first_a_release_that_never_listens_is_stopped(work: Workspace) -> None:
    command = ["sh", "-c", '[ "$RELEASE" = 1 ] || exec sleep 100; exec "$@"', "sh", *ABRUPT]
    site = Site(work, command, 'replace = "start-first"\nstart_timeout = "500ms"')
    old = site.pids()
    site.write("2")
    done = work.run("reload")
    assert done.returncode == 1 and "the new web was not ready within 500ms" in done.stderr
    until(lambda: site.pids() == old, "the new child to be stopped")
    assert site.get()["release"] == "1"


def test_a_rolling_restart_halts_at_the_first_copy_that_fails(work: Workspace) -> None:
    site = Site(work, ABRUPT, "replicas = 3")
    old = site.pids()
    with Load(site.url):
        site.write("broken")
        done = work.run("reload")
        assert done.returncode == 1 and "the new web.1 failed: exited with status 1" in done.stderr
        assert site.pids()[1:] == old[1:]


@pytest.mark.parametrize("behind", ["expose", "pinboard"])
def test_requests_wait_for_the_child_that_follows_a_crash(
    work: Workspace, sandbox: Sandbox, behind: str
) -> None:
    command = ["sh", "-c", 'while [ -e held ]; do sleep .02; done; exec "$@"', "sh", *ABRUPT]
    site = Site(work, command, sandbox=sandbox if behind == "pinboard" else None)
    old = site.get()["pid"]
    held = work.write("held", "")
    os.kill(old, signal.SIGKILL)
    work.process("web", restarts=1)
    with ThreadPoolExecutor(5) as clients:
        replies = [clients.submit(site.get) for _ in range(5)]
        work.process("web", requests_waiting=5)
        held.unlink()
        assert old not in {reply.result()["pid"] for reply in replies}


def test_a_long_poll_does_not_hold_up_the_rest(work: Workspace) -> None:
    site = Site(work, ABRUPT)
    with ThreadPoolExecutor(1) as client:
        poll = client.submit(site.get, "?sleep=4")
        site.pillion.prints("began")
        restart = work.start("restart", "web")
        work.process("web", phase="draining")
        served_meanwhile = site.get()["pid"]
        assert not poll.done() and poll.result()["pid"] == served_meanwhile
    assert restart.wait() == 0


def test_the_child_is_told_who_the_client_is(work: Workspace) -> None:
    site = Site(work, ABRUPT)
    headers = site.get()["headers"]
    assert (headers["X-Forwarded-For"], headers["X-Forwarded-Proto"]) == ("127.0.0.1", "http")
    own = {"X-Forwarded-For": "203.0.113.9", "X-Forwarded-Proto": "https"}
    headers = fetch(site.url, headers=own).json()["headers"]
    assert (headers["X-Forwarded-For"], headers["X-Forwarded-Proto"]) == ("203.0.113.9, 127.0.0.1", "https")


def test_a_stopped_process_gives_503_and_a_shutdown_lets_requests_finish(work: Workspace) -> None:
    site = Site(work, ABRUPT)
    site.command("stop", "web")
    refused = fetch(site.url)
    assert refused.status == 503 and refused.headers["Retry-After"]
    site.command("start", "web")
    with ThreadPoolExecutor(1) as client:
        slow = client.submit(site.get, "?sleep=0.5")
        site.pillion.prints("began")
        assert site.pillion.stop() == 0 and slow.result()


def test_a_reload_moves_an_exposed_port_or_changes_nothing(work: Workspace) -> None:
    def toml(name: str, port: int) -> str:
        return f'[process.{name}]\ncommand = {json.dumps(ABRUPT)}\nexpose = "127.0.0.1:{port}"\n'

    first, second = free_port(), free_port()
    work.up(toml("web", first))
    work.process("web", ready=True)
    with Load(f"http://127.0.0.1:{first}"):
        work.write("pillion.toml", toml("site", first))
        assert work.run("reload").stdout == "reloaded: added site; removed web\n"
        with socket.create_server(("127.0.0.1", second)):
            work.write("pillion.toml", toml("site", second))
            refused = work.run("reload")
        assert refused.returncode == 1 and "nothing was changed" in refused.stderr
    assert work.run("reload").returncode == 0
    assert fetch(f"http://127.0.0.1:{second}").status == 200
    with pytest.raises(ConnectionRefusedError):
        fetch(f"http://127.0.0.1:{first}")


def test_a_leaking_server_is_replaced_at_max_memory_with_no_failed_request(work: Workspace) -> None:
    site = Site(work, ABRUPT, 'replicas = 2\nmax_memory = "30M"')
    site.write("leaky")
    site.command("reload")
    leaky = set(site.pids())
    with Load(site.url) as load:
        until(lambda: int(work.process("web")["restarts"]) >= 6, "two rounds of replacements", 90)
        load.goes_on()
    assert not leaky & set(site.pids())
    assert "MiB, and its max_memory is 30.0 MiB; replacing it" in site.pillion.err


def test_a_reload_that_adds_expose_does_not_wait_for_a_drain(work: Workspace) -> None:
    toml, port = f"[process.web]\ncommand = {json.dumps(ABRUPT)}\n", free_port()
    work.up(toml + 'env.PORT = "0"')
    work.process("web", ready=True)
    work.write("pillion.toml", toml + f'expose = "127.0.0.1:{port}"')
    assert work.start("reload").wait(20) == 0
    assert fetch(f"http://127.0.0.1:{port}").status == 200


def test_a_refused_reload_leaves_an_exposed_port_on_its_host(work: Workspace) -> None:
    site, busy = Site(work, ABRUPT), free_port()
    moved = work.read("pillion.toml").replace("127.0.0.1", "127.0.0.2")
    work.write("pillion.toml", f'{moved}[process.other]\ncommand = "true"\nexpose = "127.0.0.1:{busy}"')
    with Load(site.url), socket.create_server(("127.0.0.1", busy)):
        assert "nothing was changed" in work.run("reload").stderr
        site.get()


def test_ids_stay_reachable_through_a_reload_of_the_namespaces(work: Workspace, sandbox: Sandbox) -> None:
    site = Site(work, ABRUPT, sandbox=sandbox)
    with Load(site.url) as load:
        # One that Pinboard first places during the register call itself cannot be reclaimed.
        until(lambda: len(sandbox.pinboard.placements()) == 54, "every id of the load to be placed")
        work.write("pillion.toml", work.read("pillion.toml").replace('"/threads"', '"/threads", "/more"'))
        site.command("reload")
        load.goes_on()


def test_with_no_copy_a_request_is_refused_and_a_restart_says_so(work: Workspace) -> None:
    site = Site(work, ABRUPT, "replicas = 2")
    site.command("stop", "web.2")
    assert site.command("restart", "web") == "web is running as 1 copy\n"
    site.command("stop", "web.1")
    assert "every copy of web is stopped" in work.run("restart", "web").stderr
    assert fetch(site.url).text == "pillion: the process is not running\n"
    site.command("scale", "web=0")
    assert fetch(site.url).text == "pillion: the process is not running\n"
    work.write("pillion.toml", work.read("pillion.toml") + '[process."web.2"]\ncommand = "true"')
    assert "web.2 is also the name of a copy of web" in work.run("check").stderr


@pytest.mark.parametrize("mode", ["run", "shim", "shim behind pinboard"])
def test_a_wrapped_command_is_restarted_and_scaled_too(work: Workspace, sandbox: Sandbox, mode: str) -> None:
    address = f"127.0.0.1:{free_port()}"
    url, flags = f"http://{address}", ["--expose", address]
    if mode == "run":
        wrapper = work.start("run", "--name=web", "--socket=s", *flags, "--", *ABRUPT)
    else:
        own = [f"--listen={address}"] if "pinboard" in mode else []
        work.start("sidecar", "--link=link", "--socket=s", *own, env=sandbox.pinboard.env() if own else {})
        if own:
            url, flags = sandbox.pinboard.url, ["--namespace=/threads"]
        wrapper = work.start("shim", "--name=web", "--link=link", *flags, "--", *ABRUPT)
    until(lambda: bool(work.status("--socket=s")["ready"]), "the command to be ready")
    with Load(url) as load:
        for command in (
            "restart web",
            "scale web=3",
            "restart web",
            "stop web.1",
            "start web.1",
            "scale web=2",
        ):
            done = work.run(*command.split(), "--socket=s")
            assert done.returncode == 0, done.stderr
            load.goes_on()
    copies = work.process("web", "--socket=s")["replicas"]
    assert [(copy["number"], copy["ready"]) for copy in copies] == [(1, True), (2, True)]
    assert wrapper.stop() == 128 + signal.SIGTERM
