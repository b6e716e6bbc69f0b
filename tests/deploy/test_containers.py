"""The image, and the examples' pods, under podman: never as root, and always on a read-only root."""

import json
from pathlib import Path

import pytest
from deploy.artefacts import STATIC_NOTICES, missing
from deploy.cluster import Cluster
from deploy.hosts import daemon, run
from deploy.pods import Pod, Podman
from support.common import until
from support.sandbox import Certificates, Sandbox

GREETING = "/threads/a/greeting"


@pytest.fixture
def pod(podman: Podman, cluster: Cluster, sandbox: Sandbox) -> Pod:
    """The native sidecar example, ready."""
    pod = Pod(podman, cluster.example("sidecar"), sandbox)
    pod.start()
    pod.passes("pillion", "readinessProbe")
    sandbox.core.has_line("tick 1 of")
    return pod


def ticks(lines: list[str]) -> list[str]:
    return [line for line in lines if line.startswith("tick ")]


def printed_ticks(podman: Podman) -> list[str]:
    return ticks(podman("logs", "app").splitlines())


def serves_the_pod(sandbox: Sandbox) -> None:
    assert sandbox.pinboard.session(client_id="the-pods-uid").advertise_url == "http://127.0.0.2:7070"
    assert sandbox.pinboard.fetch(GREETING).text == "hello\n"
    sandbox.core.has_line(f"url:{GREETING}")
    sandbox.core.process("web", worker="the-pod", state="running")


def test_the_image_holds_one_program_with_certificates_and_notices(podman: Podman) -> None:
    assert podman("inspect", "--format={{.Config.User}}", "pillion") == "65532:65532"
    podman.sh("mkdir /tmp/files; podman export $(podman create pillion) | tar -xC /tmp/files")
    assert podman.sh("cd /tmp/files; find * ! -type d ! -path '*/zoneinfo/*' | sort").split() == [
        "etc/ssl/certs/ca-certificates.crt",
        "usr/local/bin/pillion",
        "usr/share/doc/pillion/copyright",
    ]
    assert int(podman.sh("grep -cx -- '-*BEGIN CERTIFICATE-*' /tmp/files/etc/ssl/certs/*")) > 100
    job = '[process.job]\\ncommand = ["pillion"]\\nschedule = "@daily"\\ntimezone = "Asia/Tokyo"'
    podman.sh(f"printf '{job}' >/tmp/job.toml; chmod 644 /tmp/job.toml")
    assert "T00:00:00+09:00" in podman(
        "run", "--volume=/tmp/job.toml:/job.toml:ro", "pillion", "check", "/job.toml"
    )
    notices = podman.sh("cat /tmp/files/usr/share/doc/pillion/copyright")
    assert not missing([*STATIC_NOTICES, "Mozilla Public License"], notices)


def test_the_image_uses_dns_and_verifies_tls_with_its_bundle(podman: Podman, tmp_path: Path) -> None:
    tls = Certificates.make(tmp_path, "DNS:core")
    podman.feed(tls.ca, "cat >/tmp/ca.pem")
    podman.write("/tmp/resolv.conf", "nameserver 127.0.0.1\nsearch cluster.test\noptions ndots:5\n")
    dns = """dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces
        --listen-address=127.0.0.1 --local=/test/ --host-record=core.cluster.test,127.0.0.1""".split()
    with Sandbox(tls=tls) as sandbox, daemon(*dns):
        until(lambda: "127.0.0.1:53" in run("ss", "--udp", "--listening", "--numeric"), "the name server")
        url = sandbox.core.url.replace("127.0.0.1", "core")
        flags = [f"--env=SYNAPSYS_CORE_URL={url}", f"--env=SYNAPSYS_CORE_TOKEN={sandbox.core.token}"]
        flags.append("--volume=/tmp/resolv.conf:/etc/resolv.conf:ro")
        command = ["pillion", "run", "--fail-fast", "--", "pillion", "--version"]
        assert "certificate" in podman("run", *flags, *command, check=False)
        assert not sandbox.core.calls()
        podman("run", "--volume=/tmp/ca.pem:/etc/ssl/certs/ca-certificates.crt:ro", *flags, *command)
        sandbox.core.process("pillion", state="idle")


def test_the_sidecar_reports_and_serves_an_app_that_has_no_pillion(
    pod: Pod, podman: Podman, sandbox: Sandbox
) -> None:
    serves_the_pod(sandbox)
    assert podman("run", "app", "sh", "-c", "find / -xdev -iname '*pillion*'") == ""
    assert podman("exec", "app", "sh", "-c", "stat -c %u /proc/1") == "10001"
    assert "Read-only" in podman("exec", "app", "sh", "-c", "touch /file", check=False)
    (process,) = json.loads(podman("exec", "pillion", "pillion", "status", "--json"))["processes"]
    assert (process["name"], process["state"]) == ("web", "running")


def test_core_stops_and_starts_the_app_in_the_same_container(
    pod: Pod, podman: Podman, sandbox: Sandbox
) -> None:
    sandbox.core.stop("web")
    sandbox.core.process("web", state="idle", acked=True)
    assert "httpd" not in podman("exec", "app", "sh", "-c", "ps")
    assert pod.probe("pillion", "livenessProbe") and not pod.probe("pillion", "readinessProbe")

    sandbox.core.has_line("tick 1 of", run_id=sandbox.core.start("web"))
    pod.passes("pillion", "readinessProbe")
    serves_the_pod(sandbox)


def test_no_token_is_visible_in_the_apps_container(pod: Pod, podman: Podman) -> None:
    def holders(text: str) -> str:
        files = "$(find / -path /proc -prune -o -path /sys -prune -o -type f -print) /proc/[0-9]*/environ"
        return podman("exec", "app", "sh", "-c", f"grep -lsF '{text}' {files} || true")

    assert "/app/server" in holders("counts aloud") and "/environ" in holders("HOSTNAME=")
    for secret in pod.secrets.values():
        assert holders(secret) == ""
        assert secret not in podman("inspect", "app") + podman("exec", "app", "sh", "-c", "ps -o args")


def test_killing_the_sidecar_loses_no_line_and_leaves_the_app_alone(
    pod: Pod, podman: Podman, sandbox: Sandbox
) -> None:
    serves_the_pod(sandbox)
    server = podman("exec", "app", "sh", "-c", "pidof httpd")
    podman("kill", "pillion")
    assert pod.wait("pillion") == 137
    before = len(printed_ticks(podman))
    until(lambda: len(printed_ticks(podman)) > before + 20, "lines while there is no sidecar")

    podman("start", "pillion")
    pod.passes("pillion", "readinessProbe")
    assert sandbox.pinboard.fetch(GREETING).text == "hello\n"
    assert podman("exec", "app", "sh", "-c", "pidof httpd") == server

    pod.terminate("app")
    (execution,) = sandbox.core.process("web", state="idle").executions
    printed = printed_ticks(podman)
    assert ticks(sandbox.core.messages("web", execution.run_id)) == printed
    assert printed == [f"tick {count + 1} of {printed[0].split()[-1]}" for count in range(len(printed))]


def test_killing_the_apps_container_shows_failed(pod: Pod, podman: Podman, sandbox: Sandbox) -> None:
    podman("kill", "app")
    sandbox.core.process("web", state="failed")
    assert pod.probe("pillion", "livenessProbe") and not pod.probe("pillion", "readinessProbe")

    podman("start", "app")
    pod.passes("pillion", "readinessProbe")
    serves_the_pod(sandbox)


def test_the_drain_starts_in_the_shim(pod: Pod, sandbox: Sandbox) -> None:
    pod.terminate("app")
    assert any(session.draining for session in sandbox.pinboard.sessions())
    sandbox.core.process("web", state="idle")
    assert pod.terminate("pillion") == 0


def test_a_job_ends_with_its_own_status_once_core_has_its_lines(
    podman: Podman, cluster: Cluster, sandbox: Sandbox
) -> None:
    pod = Pod(podman, cluster.example("job"), sandbox)
    pod.start()
    assert pod.wait("app") == 3
    assert pod.terminate("pillion") == 0
    sandbox.core.process("migrate", worker="the-pod", type="progressive", state="failed")
    assert [line for line in sandbox.core.messages() if line.isdigit()] == [str(n + 1) for n in range(1000)]


@pytest.mark.parametrize("name", ["sidecar", "entrypoint"])
def test_a_server_needs_only_the_tokens(
    podman: Podman, cluster: Cluster, sandbox: Sandbox, name: str
) -> None:
    Pod(podman, cluster.example(name), sandbox, operator=False).start()
    sandbox.core.process("web", state="running")
    sandbox.core.stop("web")
    sandbox.core.process("web", state="idle", acked=True)
    sandbox.core.has_line("tick 1 of", run_id=sandbox.core.start("web"))
    assert not sandbox.core.calls("/api/auth/login")


def test_a_job_needs_only_the_token(podman: Podman, cluster: Cluster, sandbox: Sandbox) -> None:
    pod = Pod(podman, cluster.example("job"), sandbox, operator=False)
    pod.start()
    assert pod.wait("app") == 3
    assert pod.terminate("pillion") == 0
    sandbox.core.process("migrate", state="failed")
    assert "1000" in podman("logs", "app").splitlines()
    assert not sandbox.core.calls("/api/auth/login")


def test_the_entrypoint_layout(podman: Podman, cluster: Cluster, sandbox: Sandbox) -> None:
    pod = Pod(podman, cluster.example("entrypoint"), sandbox)
    pod.start()
    pod.passes("app", "livenessProbe")
    pod.passes("app", "readinessProbe")
    serves_the_pod(sandbox)
    assert "running" in podman("exec", "app", "/pillion/pillion", "status")
    pod.terminate("app")
    sandbox.core.process("web", state="idle")
    assert ticks(sandbox.core.messages("web")) == printed_ticks(podman)
