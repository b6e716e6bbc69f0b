"""Containers that are killed, and started again by the kubelet."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster.control_plane import Cluster
from cluster.examples import Examples, Pod
from cluster.guest import Guest
from cluster.ticks import count_whole, ticks
from support.common import until
from support.sandbox import Sandbox

MEMORY_LIMIT = "image: app\n", "image: app\n          resources: {limits: {memory: 64Mi}}\n"


def lives_in_core(pod: Pod, sandbox: Sandbox) -> int:
    """How often the app has begun, once Core has all that its container has printed."""
    printed = ticks(pod.log("app"))
    life, numbers = list(printed.items())[-1]
    sandbox.core.has_line(f"tick {numbers[-1]} of {life}")
    stored = ticks(sandbox.core.messages())
    assert list(stored) == list(printed) and all(map(count_whole, stored.values()))
    return len(stored)


def kill_the_sidecar(pod: Pod, times: int) -> None:
    pod.kill("pillion")
    assert pod.restarted("pillion", times)["exitCode"] == 137
    until(pod.is_ready, "a ready pod")
    pod.serves()


@pytest.mark.parametrize("flag", ["--evict-url=http://127.0.0.1:8080/evict", "--instances=stateless"])
def test_killing_the_sidecar_loses_no_line_and_leaves_the_app_alone(
    examples: Examples, sandbox: Sandbox, flag: str
) -> None:
    examples.add_operator()
    examples.add_flags("sidecar", f'"{flag}"')
    pod = examples.serve("sidecar")
    for times in (1, 2, 3):
        kill_the_sidecar(pod, times)
    assert lives_in_core(pod, sandbox) == 1
    assert len(pod.in_core(state="running").executions) == 1


def test_with_no_way_to_evict_an_app_is_restarted_when_the_back_off_outlasts_the_lease(
    examples: Examples, sandbox: Sandbox
) -> None:
    examples.add_operator()
    pod = examples.serve("sidecar")
    for times in (1, 2, 3):
        kill_the_sidecar(pod, times)
    assert lives_in_core(pod, sandbox) > 1
    assert pod.container("app")["restartCount"] == 0


@pytest.mark.parametrize(
    ("layout", "mark"),
    [
        pytest.param("sidecar", "its shim vanished", marks=pytest.mark.quick),
        ("entrypoint", "resumed after an unclean end"),
    ],
)
def test_cores_last_order_holds_through_a_kill_and_an_oom_kill(
    examples: Examples, sandbox: Sandbox, layout: str, mark: str
) -> None:
    examples.edit(layout, *MEMORY_LIMIT)
    examples.add_flags(layout, "--start=on-command")
    examples.edit(layout, "replicas: 2", "replicas: 1")
    pod = examples.apply(layout)
    run_id = sandbox.core.start("web")

    def runs_for_the(time: int) -> None:
        until(
            lambda: len(ticks(sandbox.core.messages(run_id=run_id))) == time, f"life {time} under its runId"
        )
        assert sum(mark in line for line in sandbox.core.messages(run_id=run_id)) == time - 1
        pod.in_core(state="running", acked=True)
        pod.serves()

    runs_for_the(1)
    until(lambda: "running" in pod.container("app")["state"])
    pod.kill("app")
    assert pod.restarted("app", 1)["exitCode"] == 137
    runs_for_the(2)
    pod.sh("tail /dev/zero", check=False)
    assert pod.restarted("app", 2)["reason"] == "OOMKilled"
    runs_for_the(3)
    assert sandbox.core.line_counts()["conflicting"] == 0
    if layout == "sidecar":
        assert any(
            one["currentState"] == "failed" for beat in sandbox.core.beats() for one in beat.body["processes"]
        )
        assert pod.container("pillion")["restartCount"] == 0


@pytest.mark.parametrize("layout", ["sidecar", "entrypoint"])
def test_an_app_that_core_stopped_stays_stopped_through_a_kill_and_an_oom_kill(
    examples: Examples, sandbox: Sandbox, layout: str
) -> None:
    examples.edit(layout, *MEMORY_LIMIT)
    pod = examples.serve(layout)
    sandbox.core.stop("web")
    pod.in_core(state="idle", acked=True)

    def stays_idle() -> None:
        until(lambda: any("stays idle" in line for line in pod.log("app")), "the recalled stop")
        sandbox.core.next_beats()
        assert not ticks(pod.log("app")) and pod.in_core().state == "idle"

    pod.kill("app")
    pod.restarted("app", 1)
    stays_idle()
    pod.sh("tail /dev/zero", check=False)
    assert pod.restarted("app", 2)["reason"] == "OOMKilled"
    stays_idle()


def test_a_shim_says_what_was_not_sent_when_its_sidecar_is_killed_as_the_pod_ends(
    examples: Examples, cluster: Cluster, sandbox: Sandbox
) -> None:
    examples.add_operator()
    pod = examples.serve("sidecar")
    sandbox.core.has_line("tick 1 of")
    with ThreadPoolExecutor() as pool:
        log = pool.submit(pod.log, "app", "--follow")
        cluster.kubectl("delete", "deployment", "web", "--wait=false")
        sandbox.pinboard.session(draining=True)
        pod.kill("pillion")
        lines = log.result()
    said = re.search(
        r"no sidecar, so the end of web may not have been sent, nor up to (\d+) lines", lines[-1]
    )
    assert said, lines[-5:]
    ((_, printed),), ((_, stored),) = ticks(lines).items(), ticks(sandbox.core.messages()).items()
    assert 0 < count_whole(printed) - count_whole(stored) <= int(said[1])


def test_through_a_power_cut_of_the_node_a_stop_holds_and_no_job_runs_twice(
    examples: Examples, cluster: Cluster, node: Guest, sandbox: Sandbox
) -> None:
    core = sandbox.core
    node.sh("sync")  # containerd does not, when it unpacks an image.
    web = examples.serve("sidecar")
    core.stop("web")
    web.in_core(state="idle", acked=True)
    examples.apply("schedule")
    core.process("report")
    (report,) = (pod for pod in examples.pods() if pod.name.startswith("report"))
    until(report.is_ready, "a ready pod")
    with core.fault(containing='"ackToken":1,"runId":1', drop=True):
        run_id = core.start("report")
        until(lambda: any(line.startswith("report at") for line in report.log("app")), "the job")
        node.cut_power()
    node.boot()
    node.sh("./kubelet.sh")

    report.in_core(acked=True)
    # The first call fails on a connection from before the cut.
    logs = ["logs", web.name, "--container=app"]
    until(lambda: "stays idle" in cluster.kubectl(*logs, check=False), "the recalled stop")
    until(report.is_ready, "a ready pod")
    core.next_beats(2)
    assert not ticks(web.log("app")) and web.in_core().state == "idle"
    stored = until(lambda: core.messages("report", run_id), "the mark of the lost lines")
    assert all(line.startswith("[pillion]") for line in stored)
    assert not [line for line in report.log("app") if line.startswith("report at")]
