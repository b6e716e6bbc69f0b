"""The examples `job` and `schedule`."""

import pytest
from cluster.control_plane import Cluster, Object
from cluster.examples import Examples, Pod
from support.common import until
from support.sandbox import Sandbox

THOUSAND = [str(number + 1) for number in range(1000)]


def outcome_of(pod: Pod) -> str:
    until(lambda: pod.status()["phase"] in ("Succeeded", "Failed"), "the job's end")
    return str(pod.status()["phase"])


def end_of(pod: Pod, container: str) -> Object:
    until(lambda: "terminated" in pod.container(container)["state"], f"the end of {container}")
    return dict(pod.container(container)["state"]["terminated"])


@pytest.mark.quick
def test_a_job_ends_with_its_own_status_once_core_has_its_lines(examples: Examples, sandbox: Sandbox) -> None:
    examples.add_operator()
    pod = examples.apply("job")
    assert outcome_of(pod) == "Failed"
    assert [end_of(pod, name)["exitCode"] for name in ("app", "pillion")] == [3, 0]
    pod.in_core(name="migrate", type="progressive", state="failed")
    assert [line for line in sandbox.core.messages() if line.isdigit()] == THOUSAND


def test_a_job_needs_only_the_token(examples: Examples, sandbox: Sandbox) -> None:
    examples.edit("job", "/app/migrate]", '/bin/busybox, seq, "1000"]')
    pod = examples.apply("job")
    assert outcome_of(pod) == "Succeeded"
    pod.in_core(name="migrate", state="idle")
    assert [line for line in pod.log("app") if line.isdigit()] == THOUSAND
    assert not sandbox.core.calls("/api/auth/login")


@pytest.mark.quick
def test_a_job_whose_sidecar_has_a_bad_setting_fails_with_the_reason(
    examples: Examples, cluster: Cluster
) -> None:
    examples.edit("core", "URL=http://", "URL=htp://")
    pod = examples.apply("job")
    cluster.kubectl("wait", "--for=condition=Failed", "--timeout=200s", "job/migrate")
    assert "SYNAPSYS_CORE_URL" in end_of(pod, "check")["message"]


def test_each_run_of_a_schedule_is_its_own_execution(examples: Examples, sandbox: Sandbox) -> None:
    examples.add_operator()
    examples.edit("schedule", "30 2 * * *", "every 10s")
    pod = examples.apply("schedule")

    def reports() -> list[list[int]]:
        runs = [sandbox.core.messages(run_id=run.run_id) for run in pod.in_core().executions]
        return [[int(line.split()[-1]) // 10 for line in run if line.startswith("report at")] for run in runs]

    until(lambda: sum(map(len, reports())) >= 2, "two reports")
    pod.kill("app")
    pod.restarted("app")
    enough = len(reports()) + 2
    until(lambda: len(reports()) > enough, "more reports")
    runs = reports()
    times = [time for run in runs for time in run]
    assert max(map(len, runs)) == 1 and len(times) >= 3 and times == sorted(set(times))
    assert not [line for line in pod.log("app") if "warning" in line]
    assert pod.is_ready()
