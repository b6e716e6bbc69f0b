"""`./dev demo`: the main job from end to end."""

import os
import re
import signal
import sys
from pathlib import Path

from support.browser import Browser
from support.common import BUILD, PILLION, ROOT, alive, until
from support.pillion import Running, Workspace
from support.sandbox import Api, Core, Pinboard


def start_demo(work: Workspace) -> tuple[Running, Api]:
    stray = {"SYNAPSYS_CORE_TOKEN_FILE": "/meant/for/production"}
    # Tests that run in the background inherit an ignored SIGINT, which no shell script can trap.
    argv = ["env", "--default-signal=INT", str(ROOT / "dev"), "demo"]
    demo = work.spawn(argv, {"PILLION_BUILD": str(BUILD)} | stray)
    page = until(lambda: re.search(r"(?s)page: +(http\S+)\n.*Ctrl-C", demo.out), "the demo's instructions")
    return demo, Api(page[1])


def reach_server(pinboard: Pinboard, path: str) -> None:
    until(lambda: "Hello from python3" in pinboard.fetch(path).text, "the server's page through Pinboard")


def descendants(pid: int) -> list[int]:
    listings = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for listing in listings for child in listing.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


def test_request_log_line_stop_start_and_ctrl_c(work: Workspace, tmp_path: Path) -> None:
    demo, api = start_demo(work)
    core, pinboard = Core(api), Pinboard(api)
    assert f"curl {pinboard.url}/site/alice/" in demo.out

    with Browser(tmp_path / "profile") as page:
        page.open(api.url)
        reach_server(pinboard, "/site/alice/?first")
        page.shows("#log", '"GET /?first HTTP/1.1" 200')
        page.shows("#sessions", "/site/alice")

        page.click(".stop")
        page.shows(".process .badge", "idle")
        assert pinboard.fetch("/site/alice/").status == 503

        page.click(".start")
        page.shows(".process .badge", "running")
        reach_server(pinboard, "/site/alice/?second")
        page.shows("#log", '"GET /?second HTTP/1.1" 200')
    assert len(core.process("web").executions) == 2

    running = descendants(demo.pid)
    assert len(running) >= 3
    os.killpg(demo.pid, signal.SIGINT)
    assert demo.wait() == 0
    assert not [pid for pid in running if alive(pid)]


def test_the_printed_lines_point_another_pillion_at_the_sandbox(work: Workspace) -> None:
    demo, api = start_demo(work)
    core = Core(api)
    pasted = demo.out.partition("another shell:\n\n")[2].partition("\n\n")[0]
    real = str(work.write("real-secret", "meant for production"))
    files = ["SYNAPSYS_CORE_TOKEN_FILE", "PILLION_CORE_OPERATOR_PASSWORD_FILE", "PINBOARD_WORKER_TOKEN_FILE"]
    stray = dict.fromkeys(files, real)
    # With exec, the signal at the end of the test reaches Pillion.
    variables, _, command = pasted.rpartition("\n")
    clock = work.spawn(["sh", "-c", f"{variables}\nexec {command}"], stray)
    core.process("clock", state="running")
    until(lambda: core.messages("clock"), "the clock's lines in Core")
    assert clock.err == ""

    server = f"{sys.executable} -m http.server --bind 127.0.0.1 $PORT"
    flags = "--name mine --namespace /mine --instances stateless --strip-prefix --listen 127.0.0.1:0"
    work.spawn(["sh", "-c", f"{variables}\nexec {PILLION} run {flags} -- sh -c 'exec {server}'"], stray)
    until(lambda: "real-secret" in Pinboard(api).fetch("/mine/bob/").text, "its listing through Pinboard")


def test_a_second_demo_takes_other_ports(work: Workspace) -> None:
    demos = [start_demo(work) for _ in range(2)]
    for _, api in demos:
        reach_server(Pinboard(api), "/site/alice/")
    assert demos[0][1].url != demos[1][1].url
    assert [demo.stop() for demo, _ in demos] == [0, 0]
