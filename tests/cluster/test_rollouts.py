"""Rolling updates of two pods, under steady requests."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster.control_plane import Cluster
from cluster.examples import Examples, Pod
from cluster.ticks import count_whole, ticks
from support.common import until
from support.load import Load
from support.sandbox import Sandbox

LEASE = 15

each_layout = pytest.mark.parametrize(
    ("layout", "signal"), [("sidecar", "QUIT"), ("sidecar", "TERM"), ("entrypoint", "QUIT")]
)


def deploy(examples: Examples, layout: str, signal: str) -> list[Pod]:
    if signal == "QUIT":
        examples.edit(layout, "newTag: 1.0.0", "newTag: quit")
        if layout == "entrypoint":
            examples.add_flags(layout, "--stop-signal=QUIT")
    examples.add_operator()
    examples.apply(layout)
    until(lambda: [pod.is_ready() for pod in examples.pods()] == [True, True], "two ready pods")
    return examples.pods()


def roll(cluster: Cluster, old: list[Pod]) -> None:
    cluster.kubectl("rollout", "restart", "deployment/web")
    cluster.kubectl("rollout", "status", "--timeout=400s", "deployment/web")
    until(lambda: not any(pod.status() for pod in old), "the old pods to go")


def check_ends(old: list[Pod], sandbox: Sandbox, signal: str) -> None:
    """Each app got its image's signal, and Core has all that it said."""
    for pod in old:
        (execution,) = pod.in_core(state="idle").executions
        lines = sandbox.core.messages(run_id=execution.run_id)
        assert any(f"(SIG{signal}) received" in line for line in lines)
        assert any(line.endswith(": exit") for line in lines)
        ((_, numbers),) = ticks(lines).items()
        count_whole(numbers)


@each_layout
def test_a_rolling_update_of_a_stateless_app_fails_no_request(
    examples: Examples, cluster: Cluster, sandbox: Sandbox, layout: str, signal: str
) -> None:
    examples.add_flags(layout, "--instances=stateless")
    old = deploy(examples, layout, signal)
    with Load(sandbox.pinboard.url, pause=0.2) as load:
        until(lambda: {one.client_id for one in sandbox.pinboard.placements()} == {pod.uid for pod in old})
        roll(cluster, old)
    print(f"{load.answers} requests")
    check_ends(old, sandbox, signal)


@each_layout
def test_a_rolling_update_leaves_an_id_dark_for_a_third_of_the_lease(
    examples: Examples, cluster: Cluster, sandbox: Sandbox, layout: str, signal: str
) -> None:
    old = deploy(examples, layout, signal)
    ids: dict[str, str] = {}
    new_ids = map(str, itertools.count())

    def place_another() -> bool:
        id = next(new_ids)
        ids.setdefault(sandbox.pinboard.fetch(f"/threads/{id}/").text, id)
        return set(ids) >= {pod.name for pod in old}

    until(place_another, "an id on each pod")

    answers: dict[str, list[tuple[float, str]]] = {id: [] for id in ids.values()}
    statuses: set[int] = set()
    done = threading.Event()

    def ask(id: str) -> None:
        reply = sandbox.pinboard.fetch(f"/threads/{id}/")
        statuses.add(reply.status)
        if reply.status == 200:
            answers[id].append((time.monotonic(), reply.text))

    def keep_asking() -> None:
        """No request waits for the last, which may be on its way to a pod that is gone."""
        while not done.wait(0.1):
            for id in answers:
                pool.submit(ask, id)

    with ThreadPoolExecutor(100) as pool:
        asker = pool.submit(keep_asking)
        try:
            until(lambda: all(answers.values()), "the first answers")
            roll(cluster, old)
            until(
                lambda: not any(served[-1][1] in ids for served in answers.values()), "the new pods' answers"
            )
        finally:
            done.set()
            asker.result()

    for served in answers.values():
        dark = max(later - earlier for (earlier, _), (later, _) in itertools.pairwise(sorted(served)))
        print(f"dark for {dark:.2f} s")
        assert dark <= LEASE / 3 + 1
        holders = [name for name, _ in itertools.groupby(name for _, name in sorted(served))]
        assert len(holders) == len(set(holders)), "two pods served one id by turns"
    assert statuses <= {200, 502, 503}
    check_ends(old, sandbox, signal)
