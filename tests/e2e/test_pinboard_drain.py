"""Drains: from TERM, from Core, from the command line and from Pinboard's operator."""

import itertools
import signal
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from support.common import alive, until
from support.fleet import Fleet
from support.sandbox_types import Reply


def held_request(fleet: Fleet) -> Future[Reply]:
    """A request that has reached worker a, and is answered once the file `go` exists."""
    reply = ThreadPoolExecutor(1).submit(fleet.pinboard.fetch, "/threads/slow/?until=go")
    until(lambda: "slow" in fleet.work.read("a.reached"), "the request to reach the child")
    return reply


def test_a_rolling_replacement_under_load_fails_no_request_that_reached_the_child(fleet: Fleet) -> None:
    fleet.pinboard.configure(lease=9)
    old = fleet.join("a")
    numbers, done = itertools.count(), threading.Event()
    replies: dict[str, Reply] = {}

    def load(user: int) -> None:
        """Half of the users keep their id, and half take a new one each time."""
        while not done.wait(0.005):
            number = next(numbers)
            name = f"user{user}" if user % 2 else f"new{number}"
            path = f"/threads/{name}/{number}?sleep=0.03"
            replies[path] = fleet.pinboard.fetch(path)

    with ThreadPoolExecutor(6) as users:
        running = [users.submit(load, user) for user in range(6)]
        try:
            until(lambda: len(replies) > 30, "the load to build up")
            fleet.join("b")
            old.signal(signal.SIGTERM)
            fleet.pinboard.session(client_id="a", draining=True)
            assert {fleet.hit(f"fresh{number}")["worker"] for number in range(5)} == {"b"}
            old.wait()
            assert fleet.hit_when_served("user1")["worker"] == "b"
        finally:
            done.set()
    assert [future.result() for future in running] == [None] * 6

    reached = fleet.work.read("a.reached").splitlines()
    assert len(reached) > 30
    assert {replies[path].status for path in reached} == {200}
    assert {reply.status for reply in replies.values()} <= {200, 502, 503}


def test_a_stop_from_core_drains_and_a_start_serves_the_same_id_at_once(fleet: Fleet) -> None:
    fleet.join("a", env=fleet.sandbox.core.env())
    reply = held_request(fleet)
    fleet.sandbox.core.stop("a")
    fleet.pinboard.session(draining=True)
    fleet.sandbox.core.process("a", state="stopping")
    fleet.work.write("go", "")
    assert reply.result().status == 200
    fleet.health("a", phase="silent")

    fleet.sandbox.core.process("a", state="idle")
    fleet.sandbox.core.start("a")
    fleet.health("a", phase="serving")
    assert fleet.hit("slow")["count"] == 1
    assert len(fleet.pinboard.registrations()) == 2


def test_a_request_that_never_ends_holds_a_shutdown_for_the_drain_timeout_only(fleet: Fleet) -> None:
    worker = fleet.join("a", "--drain-timeout=1s")
    reply = held_request(fleet)
    assert worker.stop() == 128 + signal.SIGTERM
    assert reply.result().status in (502, 503)


def test_pillion_drain_waits_keeps_serving_and_is_undone_by_start(fleet: Fleet) -> None:
    fleet.join("a")
    reply = held_request(fleet)
    drain = fleet.work.start("drain", "--socket=a.sock")
    fleet.pinboard.session(draining=True)
    assert drain.process.poll() is None
    fleet.work.write("go", "")
    assert (drain.wait(), reply.result().status) == (0, 200)
    assert fleet.hit("slow")["count"] == 2
    assert fleet.pinboard.fetch("/threads/new/").status == 503

    assert fleet.work.run("start", "--socket=a.sock", "a").returncode == 0
    fleet.pinboard.session(draining=False)
    assert fleet.hit("new")["count"] == 1


def test_an_operators_drain_keeps_the_ids_until_its_deadline(fleet: Fleet) -> None:
    fleet.pinboard.configure(lease=9)
    fleet.join("a")
    old = fleet.hit("one")
    fleet.join("b")
    fleet.pinboard.drain("a")
    fleet.health("a", phase="draining")
    assert (fleet.hit("one")["count"], fleet.hit("two")["worker"]) == (2, "b")
    assert not any(call.body["draining"] for call in fleet.pinboard.renewals())

    fleet.pinboard.drain("a", deadline=9)
    until(lambda: "b" in fleet.hit_when_served("one").values(), "the id to move")
    assert not alive(old["pid"])
