"""A child for each id."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import stateful_apps
from support.common import alive, free_port, until
from support.fleet import Fleet

PER_ID = "--instances=per-id"


def test_concurrent_first_requests_share_one_child_and_a_crash_affects_one_id(fleet: Fleet) -> None:
    worker = fleet.join("a", PER_ID)
    with ThreadPoolExecutor(8) as users:
        first = list(users.map(fleet.hit, ["one"] * 8))
    assert sorted(reply["count"] for reply in first) == list(range(1, 9))
    other = fleet.hit("two")

    os.kill(first[0]["pid"], signal.SIGKILL)
    assert fleet.hit_when_served("one")["count"] == 1
    assert fleet.hit("two") == other | {"count": 2}
    worker.stop()
    assert not alive(other["pid"])


def test_an_id_stays_text_and_labels_its_lines_in_core(fleet: Fleet) -> None:
    core = fleet.sandbox.core
    fleet.launch("a", PER_ID, "--start=on-command", env=core.env())
    core.start("a")
    fleet.health("a", phase="serving")
    hostile = "$(touch owned); `touch owned` '\"é"
    assert fleet.hit(hostile)["id"] == hostile
    assert "GET /threads/" in core.has_line(f"[{hostile}] ", "a").message
    assert not (fleet.work.dir / "owned").exists()
    assert len(core.processes()) == 1


def test_at_capacity_new_ids_go_elsewhere(fleet: Fleet) -> None:
    fleet.join("a", PER_ID, "--capacity=2")
    fleet.hit("one")
    fleet.hit("two")
    fleet.pinboard.session(client_id="a", draining=True)
    assert fleet.pinboard.fetch("/threads/three/").status == 503
    fleet.join("b", PER_ID)
    assert [fleet.hit(name)["worker"] for name in ("one", "three")] == ["a", "b"]


def test_a_request_under_way_keeps_its_child_past_the_idle_timeout(fleet: Fleet) -> None:
    fleet.join("a", PER_ID, "--idle-timeout=300ms")
    with ThreadPoolExecutor(1) as users:
        busy = users.submit(fleet.hit, "busy", "?until=go")
        until(lambda: "busy" in fleet.work.read("a.reached"), "the request to reach its child")
        idle = fleet.hit("idle")
        until(lambda: not alive(idle["pid"]), "the idle child to be stopped")
        fleet.work.write("go", "")
    assert busy.result()["count"] == 1
    assert fleet.hit("idle")["count"] == 1


def test_a_missing_command_ends_the_worker_at_its_first_request(fleet: Fleet) -> None:
    flags = [PER_ID, "--namespace=/threads", f"--listen=127.0.0.1:{free_port()}"]
    worker = fleet.work.start("run", *flags, "--", "./missing", env=fleet.pinboard.env())
    fleet.pinboard.session()
    fleet.pinboard.fetch("/threads/one/")
    assert worker.wait() == 127
    assert worker.err.count("command not found") == 1


def test_behind_a_shim_ids_outlast_the_sidecar_and_pass_to_the_next_shim(fleet: Fleet) -> None:
    fleet.pinboard.configure(lease=600)  # No id is placed afresh.
    own = ["--link=link", "--socket=a.sock", "--pinboard-client-id=a", f"--listen=127.0.0.1:{free_port()}"]
    command = [sys.executable, stateful_apps.__file__, "http", "a"]
    shim = ["shim", "--link=link", "--namespace=/threads", PER_ID, "--", *command]
    sidecar = fleet.work.start("sidecar", *own, env=fleet.pinboard.env())
    app = fleet.work.start(*shim)
    first = fleet.hit_when_served("one")

    sidecar.kill()
    fleet.work.start("sidecar", *own, env=fleet.pinboard.env())
    assert fleet.hit_when_served("one") == first | {"count": 2}

    app.stop()
    assert not alive(first["pid"])
    fleet.work.start(*shim)
    assert fleet.hit_when_served("one")["count"] == 1


@pytest.mark.slow
def test_100_ids_get_100_children_that_are_gone_after_the_idle_timeout(fleet: Fleet) -> None:
    fleet.join("a", PER_ID, "--idle-timeout=2s")
    with ThreadPoolExecutor(100) as users:
        replies = []
        for number in range(100):
            replies.append(users.submit(fleet.hit, f"id{number}", "?until=go"))
            until(lambda: fleet.work.read("a.reached").count("\n") > number - 4, "children to start")
        until(lambda: fleet.work.read("a.reached").count("\n") == 100, "all children to start")
        fleet.health("a", ids=100)
        fleet.work.write("go", "")
    pids = {reply.result()["pid"] for reply in replies}
    assert len(pids) == 100
    fleet.health("a", ids=0, phase="serving")
    assert not any(alive(pid) for pid in pids)
