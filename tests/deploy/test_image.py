"""The image, under rootless podman."""

from pathlib import Path

from deploy.artefacts import STATIC_NOTICES, missing
from deploy.hosts import daemon, run
from deploy.podman import Podman
from support.common import until
from support.sandbox import Certificates, Sandbox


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
