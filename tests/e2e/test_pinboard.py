"""Registration, the lease and eviction, with real workers and the sandbox's Pinboard."""

import asyncio
import json
import signal
from typing import Any

import pytest
from support.common import alive, free_port, until
from support.fleet import Fleet
from support.sandbox import fetch
from websockets.client import WebSocketClientProtocol, connect
from websockets.exceptions import ConnectionClosed, InvalidStatusCode

EVICT_URL = "--evict-url=http://127.0.0.1:$PORT/evict"


def test_a_child_that_knows_nothing_of_pinboard_is_served_through_it_alone(fleet: Fleet) -> None:
    worker = fleet.join("a")
    assert [fleet.hit(name)["count"] for name in ("one", "one", "two")] == [1, 2, 1]
    session = fleet.pinboard.session(headroom=998)
    assert fetch(session.advertise_url + "/threads/one/").status == 403
    secret = {"Pinboard-Proxy-Secret": session.secret}
    assert fetch(session.advertise_url + "/_pinned/wind-down", headers=secret).status == 404
    assert fetch(session.advertise_url + "/threads/one/../two", headers=secret).status == 400
    assert len(fleet.work.read("a.reached").splitlines()) == 3
    assert "pillion" not in worker.err


def test_by_default_it_listens_on_the_address_that_faces_pinboard(fleet: Fleet) -> None:
    port = free_port()
    url = fleet.pinboard.url.replace("127.0.0.1", "localhost")
    flags = ("--namespace=/threads", f"--listen=:{port}", "--instances=per-id", f"--pinboard-url={url}")
    fleet.work.start("run", *flags, "--", "true", env=fleet.pinboard.env())
    assert fleet.pinboard.session().advertise_url == f"http://127.0.0.1:{port}"

    second = fleet.work.run("run", *flags, "--", "true", env=fleet.pinboard.env())
    assert second.returncode == 125
    assert f"cannot listen on 127.0.0.1:{port}" in second.stderr


def test_it_outlasts_an_outage_and_a_refusal_and_says_what_to_change(fleet: Fleet) -> None:
    with fleet.pinboard.outage():
        worker = fleet.launch("a")
        worker.prints("cannot register")
        fleet.pinboard.allow(fleet.pinboard.token, namespaces=["/other"])
    worker.prints("namespace not allowed: /threads; change namespaces")
    fleet.pinboard.allow(fleet.pinboard.token)
    fleet.health("a", phase="serving")
    assert worker.err.count("namespace not allowed") == 1


def test_a_wrong_advertised_url_is_named(fleet: Fleet) -> None:
    url = f"http://127.0.0.1:{free_port()}"
    fleet.launch("a", f"--advertise-url={url}").prints(f"no probe reached {url}")


def test_a_lost_session_reclaims_its_ids_and_evicts_the_duplicates(fleet: Fleet) -> None:
    fleet.join("a", EVICT_URL)
    kept = fleet.hit("kept")
    fleet.hit("lost é")
    first = fleet.pinboard.session()
    fleet.join("b")
    with fleet.pinboard.cut_off("a"):
        fleet.pinboard.expire(first.id)
        # The app has no POST, so this moves the id without bringing it to life.
        assert fleet.pinboard.fetch("/threads/lost%20%C3%A9/", "POST").status == 501

    until(lambda: fleet.work.read("evicted") == "lost é\n", "the evict hook")
    call = fleet.pinboard.registrations()[-1].body
    assert (call["prevSessionId"], call["instances"]) == (first.id, {"/threads": ["kept", "lost é"]})
    assert fleet.hit("lost é")["worker"] == "b"
    assert fleet.hit("kept") == kept | {"count": 2}


def test_an_evict_url_that_only_redirects_does_not_count_as_an_eviction(fleet: Fleet) -> None:
    worker = fleet.join("a", "--evict-url=http://127.0.0.1:$PORT/moved")
    old = fleet.hit("one")
    fleet.pinboard.drain("a", deadline=0)
    worker.prints("its evict hook failed (HTTP status 308)")
    until(lambda: not alive(old["pid"]), "the child to be restarted")


def test_without_the_renewal_call_it_lives_by_registering_again(fleet: Fleet) -> None:
    fleet.pinboard.configure(renewal_endpoint=False, lease=9)
    worker = fleet.join("a")
    first = fleet.hit_when_served("one")
    fleet.pinboard.registrations(at_least=5)
    assert fleet.hit("one") == first | {"count": 2}
    assert worker.err.count("registers again within each lease") == 1
    assert "registering again" in fleet.work.run("status", "--socket=a.sock").stdout


@pytest.mark.parametrize("instances", ["shared", "per-id"])
def test_a_worker_cut_off_from_the_registry_is_dead_before_the_other_begins(
    fleet: Fleet, instances: str
) -> None:
    fleet.pinboard.configure(lease=9)
    url = fleet.pinboard.url.replace("http", "ws") + "/threads/game/"
    # A child that ignores its stop signal, so that only the forced deadline can end it.
    flags = (f"--instances={instances}", "--stop-signal=WINCH")

    async def bump(socket: WebSocketClientProtocol) -> dict[str, Any]:
        await socket.send("+")
        return dict(json.loads(await socket.recv()))

    async def story() -> None:
        async with connect(url, open_timeout=60) as socket:
            old = await bump(socket)
            assert (old["worker"], (await bump(socket))["count"]) == ("a", 2)
            fleet.join("b", *flags, "--stop-timeout=1ms", app="websocket")
            fleet.pinboard.cut_off("a")
            with pytest.raises(ConnectionClosed):
                while await bump(socket):
                    await asyncio.sleep(0.05)
        while True:
            try:
                async with connect(url, open_timeout=60) as socket:
                    assert not alive(old["pid"])
                    new = await bump(socket)
                    break
            except InvalidStatusCode as refusal:
                assert refusal.status_code == 503
                await asyncio.sleep(0.05)
        assert (new["worker"], new["count"]) == ("b", 1)

    worker = fleet.join("a", *flags, app="websocket")
    asyncio.run(story())
    assert "evicting 1 id, because the lease could not be renewed" in worker.err
    worker.kill()


def test_frozen_past_its_lease_it_evicts_and_registers_again(fleet: Fleet) -> None:
    fleet.pinboard.configure(lease=5)
    worker = fleet.join("a")
    old = fleet.hit("one")
    worker.signal(signal.SIGSTOP)
    until(lambda: not fleet.pinboard.placements(), "the lease to run out")
    worker.signal(signal.SIGCONT)
    assert fleet.hit_when_served("one")["count"] == 1
    assert not alive(old["pid"])


def test_a_higher_epoch_supersedes_it(fleet: Fleet) -> None:
    fleet.pinboard.configure(hostname_aware=True)
    worker = fleet.join("a", "--pinboard-hostname=app.example", "--pinboard-env=blue")
    old = fleet.pinboard.fetch("/threads/one/", headers={"Host": "app.example"}).json()
    fleet.launch("b", "--pinboard-hostname=app.example", "--pinboard-env=green").prints(
        "raise pinboard.epoch"
    )
    fleet.join("c", "--pinboard-hostname=app.example", "--pinboard-env=green", "--pinboard-epoch=1")
    worker.prints("superseded")
    fleet.health("a", phase="superseded", ids=0)
    assert not alive(old["pid"])
