"""The sandbox's page, in headless Chromium."""

from pathlib import Path

from support.browser import Browser
from support.common import until
from support.hand_worker import Worker, beat, register
from support.sandbox import Sandbox

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_page_follows_a_worker_and_commands_it(sandbox: Sandbox, tmp_path: Path) -> None:
    core, pinboard = sandbox.core, sandbox.pinboard
    pinboard.configure(lease=600)
    with Browser(tmp_path) as page, Worker() as worker:
        page.open(sandbox.url)
        page.shows("#workers", "No heartbeat yet")

        beat(core, worker=MARKUP, state="idle")
        page.shows("#workers", MARKUP)
        page.click(".start")
        run_id = core.process(desired="running").executions[0].run_id
        beat(core, "hello", MARKUP, worker=MARKUP, run_id=run_id, ack=1)
        page.shows(".process .badge", "running")
        page.shows("#log", MARKUP)
        page.shows("#runs", str(run_id))

        register(pinboard, worker.url)
        pinboard.fetch("/threads/%3Cimg%20src=x%3E")
        page.shows("#sessions", "/threads/<img src=x>")
        assert page.evaluate("document.images.length") == 0

        page.click(".stop")
        core.process(desired="stopping")
        beat(core, worker=MARKUP, state="failed", ack=2)
        page.shows(".process .badge", "failed")

        page.click(".start")
        page.shows("#log", "No lines yet")
        page.evaluate("runs.selectedIndex = 0; runs.dispatchEvent(new Event('change'))")
        page.shows("#log", "hello")

        sandbox.process.terminate()
        until(lambda: page.evaluate("offline.hidden") is False, "the page to say that the sandbox has gone")
