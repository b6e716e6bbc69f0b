"""A server in either layout, while nothing is killed."""

import json

import pytest
from cluster.control_plane import Cluster
from cluster.examples import Examples
from cluster.ticks import count_whole, ticks
from support.common import until
from support.otlp import Receiver
from support.sandbox import Sandbox


@pytest.mark.parametrize("layout", ["sidecar", pytest.param("entrypoint", marks=pytest.mark.quick)])
def test_with_only_the_tokens_core_stops_and_starts_the_app_in_its_container(
    examples: Examples, sandbox: Sandbox, layout: str
) -> None:
    pod = examples.serve(layout)
    assert sandbox.pinboard.session(client_id=pod.uid).advertise_url.endswith(
        f".{pod.status()['podIP'].split('.')[-1]}:7070"
    )
    assert layout == "sidecar" or "running" in pod.sh("/pillion/pillion status")
    sandbox.core.stop("web")
    pod.in_core(state="idle", acked=True)
    until(lambda: not pod.is_ready(), "an unready pod")
    assert "nginx" not in pod.sh("ps")

    sandbox.core.has_line("tick 1 of", run_id=sandbox.core.start("web"))
    until(pod.is_ready, "a ready pod")
    pod.serves()
    assert pod.container("app")["restartCount"] == 0
    assert not sandbox.core.calls("/api/auth/login")


@pytest.mark.quick
def test_no_token_is_visible_in_the_apps_container(examples: Examples, cluster: Cluster) -> None:
    examples.add_operator()
    pod = examples.serve("sidecar")

    # BusyBox's grep sees no further than the first NUL of a line.
    files = "$(find / -path /proc -prune -o -path /sys -prune -o -type f -print) /proc/[0-9]*/environ"
    wanted = " ".join(f"-e '{text}'" for text in ["counts aloud", "HOSTNAME=", *examples.secrets.values()])
    seen = pod.sh(f"strings -f {files} 2>/dev/null | grep -F {wanted}")
    assert "/app/server: " in seen and "/environ: HOSTNAME=" in seen
    for secret in examples.secrets.values():
        assert secret not in seen + pod.sh("ps -o args") + cluster.kubectl("get", "pods", "--output=json")
    assert pod.sh("stat -c %u /proc/1") == "10001"
    assert "Read-only" in pod.sh("touch /file", check=False)

    in_sidecar = ["exec", "deployment/web", "--container=pillion", "--", "pillion"]
    (process,) = json.loads(cluster.kubectl(*in_sidecar, "status", "--json"))["processes"]
    assert (process["name"], process["state"]) == ("web", "running")
    assert "Pinboard" in cluster.kubectl(*in_sidecar, "doctor")


def test_a_changed_secret_needs_no_restart(examples: Examples, sandbox: Sandbox) -> None:
    examples.add_operator()
    pod = examples.serve("sidecar")
    sandbox.core.has_line("tick 1 of")
    sandbox.pinboard.allow("new-pinboard-token")
    sandbox.core.set_token("new-core-token")
    examples.secrets |= {"core-token": "new-core-token", "pinboard-token": "new-pinboard-token"}
    examples.store_secrets()

    def is_used() -> bool:
        return "new-pinboard-token" in sandbox.pinboard.renewals(1)[-1].headers["authorization"]

    until(is_used, "the new Secret", timeout=130)
    ((life, printed),) = ticks(pod.log("app")).items()
    sandbox.core.has_line(f"tick {count_whole(printed)} of {life}")
    count_whole(ticks(sandbox.core.messages())[life])
    assert pod.is_ready() and pod.container("pillion")["restartCount"] == 0


def test_a_flood_in_an_outage_fits_the_memory_that_the_guide_says(
    examples: Examples, sandbox: Sandbox
) -> None:
    flood = "until [ -e /dev/shm/flood ]; do sleep 0.2; done; seq -w 1 800000 | sed s/$/$(printf %060d 0)/; echo end"
    examples.edit("sidecar", "--, /app/server]", f"--, sh, -c, '({flood}) & exec /app/server']")
    examples.add_operator()
    pod = examples.serve("sidecar")
    sandbox.core.has_line("tick 1 of")
    with sandbox.core.outage():
        pod.sh("touch /dev/shm/flood")
        until(lambda: "end" in pod.log("app", "--tail=200"), "the flood's end")
        held = {name: pod.memory_mib(name) for name in ("app", "pillion")}
    print(held)
    assert held["app"] < 25 and held["pillion"] < 25
    until(lambda: pod.in_core().executions[-1].lines > 1000, "the flood in Core")
    sandbox.core.has_line("that could not be kept for Core")
    assert [pod.container(name)["restartCount"] for name in held] == [0, 0]


def test_the_otlp_example_sends_every_line_with_no_operator(examples: Examples, receiver: Receiver) -> None:
    examples.secrets["otlp-headers"] = "Authorization=Bearer the-receivers-key"
    pod = examples.serve("otlp", layout="sidecar")
    receiver.has("tick 20 of", timeout=200)
    ((_, received),) = ticks(receiver.output("web")).items()
    assert count_whole(received) >= 20
    assert receiver.heads[-1]["Authorization"] == "Bearer the-receivers-key"
    assert receiver.records()[-1].resource["host.name"] == pod.name
