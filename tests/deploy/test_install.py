"""Each way of installing Pillion, on a machine that cannot see the checkout."""

import json
import os
import shutil
from pathlib import Path

import pytest
from deploy.artefacts import NOTICES, STATIC_NOTICES, artefact, missing
from deploy.hosts import run
from deploy.machine import Machine
from support.common import BUILD, ROOT
from support.sandbox import Sandbox

CONFIGURATION = """
[core]
url = "{core.url}"
operator_user = "{core.operator_user}"
heartbeat_interval = "200ms"

[pinboard]
url = "{pinboard.url}"

[process.web]
command = "exec python3 -u -m http.server --bind 127.0.0.1 --directory /srv $PORT"
namespaces = ["/threads"]
"""


def runs_the_main_job(machine: Machine, sandbox: Sandbox) -> None:
    core, pinboard = sandbox.core, sandbox.pinboard
    machine.write("/srv/threads/a/greeting", "hello")
    machine.configure(CONFIGURATION.format(core=core, pinboard=pinboard))
    machine.credential("pillion.core-token", core.token)
    machine.credential("pillion.core-operator-password", core.operator_password)
    machine.credential("pillion.pinboard-token", pinboard.token)
    machine.systemctl("enable", "--now", "pillion")

    pinboard.session()
    assert pinboard.fetch("/threads/a/greeting").text == "hello"
    core.has_line("GET /threads/a/greeting")
    core.stop("web")
    core.process("web", state="idle", acked=True)
    core.has_line("Serving HTTP", run_id=core.start("web"))
    assert machine.run("pillion", "run", "--", "echo", "wrapped") == "wrapped"
    assert "--core-port" in machine.run("pillion-sandbox", "--help")


def test_the_debian_package_runs_the_main_job_and_is_removed_cleanly(
    machine: Machine, sandbox: Sandbox
) -> None:
    assert machine.systemctl("is-enabled", "pillion", check=False) == "disabled"
    runs_the_main_job(machine, sandbox)

    pid = machine.show("MainPID")
    machine.install_deb(artefact("*.deb"))
    assert machine.show("MainPID") == pid, "an upgrade must not interrupt the processes"
    machine.sh("install -D /usr/share/pillion/pillion.toml /etc/pillion/other/pillion.toml")
    machine.systemctl("start", "pillion@other")
    machine.run("dpkg", "--no-triggers", "--purge", "pillion")
    assert machine.run("pgrep", "--uid=pillion", check=False) == ""


def test_the_main_job_runs_under_the_strict_drop_in(machine: Machine, sandbox: Sandbox) -> None:
    machine.be_strict()
    runs_the_main_job(machine, sandbox)
    assert "Seccomp:\t2" in machine.run("cat", f"/proc/{machine.show('MainPID')}/status")


def test_the_debian_package_passes_lintian_and_is_complete(tmp_path: Path) -> None:
    package = artefact("*.deb")
    # The maintainer is whoever built it, under a Git identity that may be root@localhost.
    identity = "bogus-mail-host,bogus-mail-host-in-debian-changelog,root-in-contact"
    run("lintian", "--fail-on=error,warning", f"--suppress-tags={identity}", package)
    run("dpkg-deb", "--extract", package, tmp_path)
    shared = tmp_path / "usr/share"
    manuals = ["man/man1/pillion.1.gz", "man/man1/pillion-sandbox.1.gz"]
    for name in [
        *manuals,
        "pillion/pillion.schema.json",
        "bash-completion/completions/pillion",
        "zsh/vendor-completions/_pillion",
    ]:
        assert (shared / name).is_file()
    assert not missing(NOTICES, (shared / "doc/pillion/copyright").read_text())
    assert "libssl3" in run("dpkg-deb", "--field", package, "Depends")


def test_the_tarball_runs_the_main_job(bare_machine: Machine, sandbox: Sandbox) -> None:
    bare_machine.feed(artefact("*.tar.gz"), "tar -xzC /usr/local --strip-components=1 --no-overwrite-dir")
    bare_machine.run("systemd-sysusers")
    assert "statically linked" in bare_machine.run("ldd", "/usr/local/bin/pillion")
    assert not missing(STATIC_NOTICES, bare_machine.run("cat", "/usr/local/share/doc/pillion/copyright"))
    runs_the_main_job(bare_machine, sandbox)


@pytest.mark.timeout(3600)  # With a cold ccache, this is a whole build.
def test_a_clone_installed_by_meson_runs_the_main_job(
    bare_machine: Machine, sandbox: Sandbox, tmp_path: Path
) -> None:
    clone = tmp_path / "clone"
    run("git", "clone", ROOT.as_uri(), clone)
    for downloads in (".deps", "subprojects/packagecache"):  # There is no network here.
        if (ROOT / downloads).exists():
            shutil.copytree(ROOT / downloads, clone / downloads)
    options = json.loads(run("meson", "introspect", "--buildoptions", BUILD))
    # With these the same, ccache has the objects already.
    same = [
        f"-D{o['name']}={str(o['value']).lower()}" for o in options if o["name"] in ("buildtype", "werror")
    ]

    def meson(*args: str) -> None:
        run("meson", *args, cwd=clone, env=os.environ | {"CCACHE_BASEDIR": str(clone)})

    headers = ["--wrap-mode=nofallback", f"--pkg-config-path={clone}/.deps/pkgconfig"]
    meson("setup", "build", *same, *(headers if (clone / ".deps").exists() else []), "-Dtests=disabled")
    meson("install", "-C", "build", "--skip-subprojects", f"--destdir={tmp_path}/staged")
    run("tar", "-cf", "staged.tar", "-C", "staged/usr/local", ".", cwd=tmp_path)
    bare_machine.feed(tmp_path / "staged.tar", "tar -xC /usr/local; systemd-sysusers")
    runs_the_main_job(bare_machine, sandbox)
