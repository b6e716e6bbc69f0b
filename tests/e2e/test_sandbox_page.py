"""The sandbox's page, in headless Chromium."""

import json
import re
import signal
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import pytest
from support.browser import Browser
from support.common import until
from support.hand_worker import Worker, beat_body, register
from support.pillion import Workspace
from support.sandbox import BEAT, Core, Sandbox, fetch

MARKUP = "<img src=x onerror=alert(1)>"
TIME = r"\d\d:\d\d:\d\d"

# The text of the lines that are in view.
IN_VIEW = """(() => {
    const {top, bottom} = log.getBoundingClientRect();
    const seen = box => box.bottom > top + 1 && box.top < bottom - 1;
    return [...lines.children].filter(x => seen(x.getBoundingClientRect())).map(x => x.lastChild.textContent);
})()"""
ENABLED = """[...document.querySelectorAll('button, select, input')]
    .filter(x => x.ariaDisabled !== 'true').map(x => x.ariaLabel ?? x.textContent)"""
BADGES = "[...document.querySelectorAll('.badge')].map(x => x.textContent)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    with Browser(tmp_path_factory.mktemp("profile")) as running:
        yield running


@pytest.fixture
def page(browser: Browser, sandbox: Sandbox) -> Iterator[Browser]:
    browser.resize(1200, 700)
    browser.open(sandbox.url)
    browser.shows("#core-url", sandbox.core.url)
    yield browser
    browser.open("about:blank")
    browser.block()


def beat(core: Core, *messages: str, name: str = "job", **options: Any) -> None:
    """From a worker that stays active however slowly the test runs."""
    body = json.loads(beat_body(*messages, **options)) | {"heartbeatInterval": 600}
    body["processes"][0]["name"] = name
    for line in body["logs"]:
        line["processName"] = name
    headers = {"Authorization": f"Bearer {core.token}"}
    assert fetch(core.url + BEAT, "POST", json.dumps(body).encode(), headers).status == 200


class Run:
    """A run whose lines say their own numbers."""

    def __init__(self, core: Core, name: str = "job", worker: str = "w") -> None:
        beat(core, name=name, worker=worker, state="idle")
        self.id = core.start(name)
        self.count = 0
        self._core = core
        self._options = {"name": name, "worker": worker, "run_id": self.id}
        self.send(1)

    def send(self, first: int, *messages: str) -> None:
        options: dict[str, Any] = self._options | {"ack": self._core.process(run_id=self.id).desired_token}
        beat(self._core, *messages, first=first, **options)

    def write(self, count: int, padding: str = "") -> None:
        first, self.count = self.count + 1, self.count + count
        self.send(first, *(f"line {number}{padding}" for number in range(first, self.count + 1)))


def numbers(messages: list[str]) -> list[int]:
    return [int(message.split()[1]) for message in messages]


def in_view(page: Browser) -> list[int]:
    return numbers(page.evaluate(IN_VIEW))


def sees(page: Browser, number: int) -> None:
    until(lambda: number in in_view(page), f"line {number} to be in view")


def held(page: Browser) -> list[int]:
    return numbers(page.evaluate("[...lines.children].map(x => x.lastChild.textContent.slice(0, 20))"))


def go_to(page: Browser, number: int) -> None:
    page.evaluate("document.getElementById('line-number').focus(); document.activeElement.select()")
    page.write(str(number))
    page.press("Enter")
    until(lambda: re.match(f"Lines? {number:,}[ –]", page.text("#position")), f"line {number} at the top")


def pick_run(page: Browser, index: int) -> None:
    page.evaluate(f"runs.selectedIndex = {index}; runs.dispatchEvent(new Event('change'))")


def test_the_page_follows_a_worker_and_commands_it(sandbox: Sandbox, page: Browser) -> None:
    core, pinboard = sandbox.core, sandbox.pinboard
    pinboard.configure(lease=600)
    page.holds("workers.innerText.includes('No heartbeat yet')")

    beat(core, worker=MARKUP, name=MARKUP, state="idle")
    page.shows("#workers h3", MARKUP)
    page.click(".start")
    run_id = core.process(desired="running").executions[0].run_id
    beat(core, "hello", MARKUP, worker=MARKUP, name=MARKUP, run_id=run_id, ack=1)
    page.shows(".process .badge", "running")
    page.shows("#log", MARKUP)
    page.shows("#runs", str(run_id))
    assert "No heartbeat yet" not in page.evaluate("workers.innerText")

    with Worker() as worker:
        register(pinboard, worker.url)
        pinboard.fetch("/threads/%3Cimg%20src=x%3E")
    page.shows("#sessions", "/threads/<img src=x>")
    assert page.evaluate("document.images.length") == 0

    page.block("*/stop")
    page.click(".stop")
    page.shows(".process .trouble", "The sandbox did not confirm the stop")
    page.block()
    page.click(".stop")
    core.process(desired="stopping")
    beat(core, worker=MARKUP, name=MARKUP, state="failed", ack=2)
    page.shows(".process .badge", "failed")

    page.click(".start")
    page.shows("#log", "No lines yet")
    pick_run(page, 0)
    page.shows("#log", "hello")


def test_the_api_gives_a_run_in_bounded_pages(sandbox: Sandbox) -> None:
    run = Run(sandbox.core)
    run.send(101, *["short"] * 1000, *["x" * 15_000] * 10)

    def read(query: str) -> tuple[int, list[int]]:
        answer = sandbox.api("GET", f"runs/{run.id}/lines?{query}")
        assert answer["total"] == 1010
        return answer["earlier"], [line["sequence"] for line in answer["lines"]]

    assert read("") == read("line=-1&before=x") == (1005, list(range(1106, 1111)))
    assert read("after=0") == read("line=1") == read("before=601") == (0, list(range(101, 601)))
    assert read("after=1100") == read("line=1001") == (1000, list(range(1101, 1106)))
    assert read("after=1110") == read("line=9999") == (1010, [])
    assert read("before=101") == (0, [])
    assert fetch(f"{sandbox.url}/api/runs/{run.id + 1}/lines").status == 404


def test_every_line_of_a_long_log_is_reached_by_scrolling(sandbox: Sandbox, page: Browser) -> None:
    run = Run(sandbox.core)
    run.write(7000)
    sees(page, 7000)

    def scroll_through(edge: str, last: int) -> set[int]:
        seen: set[int] = set()

        def step() -> bool:
            rows = held(page)
            assert rows == list(range(rows[0], rows[-1] + 1))
            assert len(rows) <= 5000
            seen.update(rows)
            page.evaluate(f"log.scrollTop = {edge}")
            return last in rows

        until(step, f"line {last}", timeout=90)
        return seen

    assert scroll_through("0", 1) == set(range(1, 7001))
    assert scroll_through("log.scrollHeight", 7000) == set(range(1, 7001))

    go_to(page, 3456)
    until(lambda: held(page)[0] < 3456, "the lines before it")
    assert in_view(page)[0] == 3456
    page.click("#first")
    sees(page, 1)
    page.evaluate("log.focus()")
    page.press("End")
    sees(page, 7000)


def test_new_lines_leave_the_readers_place_and_selection(sandbox: Sandbox, page: Browser) -> None:
    run = Run(sandbox.core)
    run.write(200)
    sees(page, 200)
    page.evaluate("window.firstRow = lines.firstChild")
    run.write(200)
    sees(page, 400)
    assert page.evaluate("firstRow === lines.firstChild")

    page.evaluate("log.scrollTop -= 1000")
    place = in_view(page)
    run.write(100)
    until(lambda: held(page)[-1] == 500, "the new lines")
    assert in_view(page) == place

    page.click("#latest")
    sees(page, 500)
    page.evaluate("getSelection().selectAllChildren(lines.lastChild.lastChild)")
    selection_top = "getSelection().getRangeAt(0).getBoundingClientRect().top"
    top = page.evaluate(selection_top)
    run.write(8000)
    page.shows("#position", "of 8,500")
    until(lambda: len(held(page)) >= 5000, "as many lines as the page holds")
    Run(sandbox.core).write(1)
    page.shows("#runs", "Run 2 of 2")
    assert page.evaluate(selection_top) == top
    assert page.evaluate("getSelection().toString()") == "line 500"

    pick_run(page, 1)
    until(lambda: held(page) == [1], "the second run")


def test_a_late_line_takes_its_place_and_a_restore_removes_lines(sandbox: Sandbox, page: Browser) -> None:
    run = Run(sandbox.core)
    run.send(2, "line 2")
    run.send(4, "line 4")
    sandbox.core.backup()
    sees(page, 4)
    run.send(1, "line 1", "line 2", "line 3", "line 4", "line 5")
    until(lambda: held(page) == [1, 2, 3, 4, 5], "the late lines")
    sandbox.core.restore()
    until(lambda: held(page) == [2, 4], "the lines of the backup")


def test_long_lines_are_whole_but_few_are_laid_out(sandbox: Sandbox, page: Browser) -> None:
    run = Run(sandbox.core)
    padding = " " + "x" * 15_000
    for count in (600, 30, 30):
        run.write(count, padding)
        sees(page, run.count)
        assert len(page.text("#lines")) < 700_000
    assert page.text(".line:last-child span") == f"line 660{padding}"
    assert page.evaluate("log.scrollWidth <= log.clientWidth")
    go_to(page, 300)
    assert in_view(page) == [300]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["ended", "killed"])
def test_a_pillion_that_has_gone_is_named_and_takes_no_presses(
    sandbox: Sandbox, page: Browser, work: Workspace, number: int
) -> None:
    command = ["run", "--name", "job", "--worker-name", "w", "--", "sleep", "1000"]
    pillion = work.start(*command, env=sandbox.core.env())
    page.shows(".process .badge", "running")
    pillion.signal(number)
    pillion.wait()

    last_state = "idle" if number == signal.SIGTERM else "running"
    until(lambda: not sandbox.core.is_active("w"), "Core to miss a beat")
    last_beat = datetime.fromisoformat(sandbox.api("GET", "state")["core"]["workers"][0]["lastBeat"])
    since = f"{last_beat.astimezone():%H:%M:%S}"
    page.shows(".process .note", f"was {last_state} at {since}")
    page.shows("#workers .trouble", f"No heartbeat since {since}")
    page.shows("#workers .trouble", "Its Pillion has ended, was killed")
    assert page.evaluate(BADGES) == ["inactive", "unknown"]
    page.evaluate("document.querySelectorAll('.start, .stop').forEach(x => x.click())")
    assert not {"Start job on w", "Stop job on w"} & set(page.evaluate(ENABLED))

    work.start(*command, env=sandbox.core.env())
    page.holds(f"{ENABLED}.includes('Stop job on w') && !workers.innerText.includes('No heartbeat')")
    assert sandbox.core.process().desired_token == 0


def test_a_dropped_process_a_silent_session_and_an_outage_are_named(sandbox: Sandbox, page: Browser) -> None:
    beat(sandbox.core, name="dropped")
    beat(sandbox.core, name="kept")
    page.holds(f"{BADGES}.join() === 'active,unknown,running'")
    page.shows(".process .note", "left out of the heartbeats")

    with sandbox.core.outage():
        page.shows("#notice", "Core has been in an outage since")
    page.holds("!notice.textContent")

    sandbox.pinboard.configure(lease=2)
    with Worker() as worker:

        def seen_silent() -> bool:
            # On a busy machine a whole lease can pass between two of the page's polls.
            if not any(session.alive for session in sandbox.pinboard.sessions()):
                register(sandbox.pinboard, worker.url)
            return bool(re.search(f"silent.*No renewal since {TIME}", page.text("#sessions"), re.DOTALL))

        until(seen_silent, "a session whose renewal is overdue")


def test_a_hung_sandbox_is_named_until_it_answers(sandbox: Sandbox, page: Browser) -> None:
    Run(sandbox.core).write(3)
    sees(page, 3)
    sandbox.process.send_signal(signal.SIGSTOP)
    try:
        page.shows("#offline", "It hangs")
        assert re.match(f"The sandbox has not answered since {TIME}", page.text("#offline"))
        page.holds(f"{ENABLED}.length === 0 && {BADGES}.join() === 'unknown,unknown'")
    finally:
        sandbox.process.send_signal(signal.SIGCONT)
    page.holds(f"!offline.textContent && {ENABLED}.includes('Stop job on w')")
    assert held(page) == [1, 2, 3]
    assert not page.text("#notice")


def test_nothing_old_shows_after_a_restart_of_the_sandbox(sandbox: Sandbox, page: Browser) -> None:
    old = Run(sandbox.core)
    old.send(1, "from before")
    page.shows("#log", "from before")
    sandbox.process.terminate()
    sandbox.process.wait()
    page.shows("#offline", "It has ended")
    assert page.evaluate(ENABLED) == []

    # The page must not see the new sandbox while it is empty: only its run id and its text differ.
    page.block("*/api/*")
    with Sandbox(port=urlsplit(sandbox.url).port or 0) as restarted:
        new = Run(restarted.core)
        new.send(1, "from after")
        page.block()
        page.shows("#log", "from after")
        page.shows("#notice", "The sandbox was restarted at")
        everything = page.text("body")
        assert str(new.id) in everything
        assert str(old.id) not in everything and "from before" not in everything


def test_focus_stays_on_a_button_that_names_its_process(sandbox: Sandbox, page: Browser) -> None:
    core = sandbox.core
    beat(core, state="idle")
    page.holds(f"{ENABLED}.includes('Start job on w')")
    page.press("Tab")
    assert page.evaluate("document.activeElement.ariaLabel") == "Logs of job on w"
    page.press("Tab")
    assert page.evaluate("(window.focused = document.activeElement).ariaLabel") == "Start job on w"

    def pressed_twice() -> int | None:
        page.press("Enter")
        page.press("Enter")
        return core.process().run_id

    run_id = until(pressed_twice, "the start")
    page.shows(".process .note", "asked to start")
    beat(core, "hello", run_id=run_id, ack=1)
    beat(core, worker="a worker that sorts first")
    page.shows("#workers h3", "sorts first")
    page.shows("#log", "hello")
    assert core.process(worker="w").desired_token == 1
    assert page.evaluate("document.activeElement === focused && focused.ariaDisabled") == "true"
    assert page.evaluate("getComputedStyle(focused).outlineStyle") == "solid"
    page.press("Tab")
    assert page.evaluate("document.activeElement.ariaLabel") == "Stop job on w"


def test_a_narrow_window_cuts_nothing_off(sandbox: Sandbox, page: Browser) -> None:
    Run(sandbox.core, "thumbnail_generator_for_uploads", "shop@" + "h" * 60).write(50, " " + "word " * 30)
    sees(page, 50)
    page.resize(375, 667)
    page.holds("innerWidth === 375")
    sees(page, 50)
    cut_off = """[...document.querySelectorAll('body *:not(option)')].filter(x =>
        x.getBoundingClientRect().right > innerWidth || x.scrollWidth > x.clientWidth + 1 && x.clientWidth)"""
    assert page.evaluate(f"{cut_off}.map(x => x.outerHTML)") == []
    for selector in ("#log-title", ".line span"):
        assert page.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().width") > 180

    go_to(page, 20)
    # The page hears of a scroll before it hears of its new width, as can happen by chance.
    page.evaluate("addEventListener('resize', () => log.dispatchEvent(new Event('scroll')))")
    until(lambda: held(page)[0] == 1, "the lines before it")
    page.resize(1200, 700)
    page.holds("innerWidth === 1200")
    until(lambda: in_view(page)[0] == 20, "the same line at the top of the wider window")
