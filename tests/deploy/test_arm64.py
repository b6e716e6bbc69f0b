"""The arm64 tarball and image, under qemu-user.

The emulator runs only Pillion: its children are this machine's programs. It makes a fork of Pillion's
clone(CLONE_VM | CLONE_VFORK) and may refuse to make it a subreaper, so neither the reason for a failed start
nor the hunt for orphans can be tested here.
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from deploy.artefacts import STATIC_NOTICES, artefact, missing
from deploy.hosts import run
from deploy.podman import boot_podman
from support.common import PILLION, until
from support.pillion import Workspace
from support.sandbox import Certificates, Sandbox

EMULATOR = "/usr/bin/qemu-aarch64"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("arm64")
    run("tar", "-xf", artefact("arm64/*-linux-aarch64.tar.gz"), "--strip-components=1", "-C", directory)
    return directory


@pytest.fixture
def pillion(prefix: Path) -> list[str]:
    return [EMULATOR, str(prefix / "bin/pillion")]


@pytest.fixture
def work(tmp_path: Path) -> Iterator[Workspace]:
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.close()


def test_the_tarball_holds_both_programs_and_the_notices(prefix: Path, pillion: list[str]) -> None:
    assert run(*pillion, "--version") == run(PILLION, "--version")
    assert "--core-port" in run(EMULATOR, prefix / "bin/pillion-sandbox", "--help")
    assert not missing(STATIC_NOTICES, (prefix / "share/doc/pillion/copyright").read_text())


def test_run_passes_on_input_output_and_status(pillion: list[str]) -> None:
    argv = [*pillion, "run", "--", "sh", "-c", "cat; echo grün >&2; exit 7"]
    done = subprocess.run(argv, input="in\n", capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (7, "in\n", "grün\n")


def test_check_accepts_a_good_file_and_explains_a_bad_one(work: Workspace, pillion: list[str]) -> None:
    work.write("pillion.toml", '[process.web]\ncommand = ["sleep", "1"]\n')
    assert work.spawn([*pillion, "check"]).wait() == 0
    work.write("pillion.toml", '[process.web]\ncomand = ["sleep", "1"]\n')
    refused = work.spawn([*pillion, "check"])
    assert refused.wait() == work.run("check").returncode != 0
    assert "comand" in refused.err


def test_the_main_job_runs_over_tls(work: Workspace, pillion: list[str], tmp_path: Path) -> None:
    work.write("threads/a/greeting", "hello")
    server = "echo grün; exec python3 -u -m http.server --bind 127.0.0.1 $PORT"
    with Sandbox(tls=Certificates.make(tmp_path)) as sandbox:
        flags = ["--name=web", "--namespace=/threads", "--listen=127.0.0.1:0"]
        running = work.spawn([*pillion, "run", *flags, "--", "sh", "-c", server], sandbox.env(operator=True))
        assert sandbox.core.url.startswith("https://")
        sandbox.core.has_line("grün")
        until(lambda: sandbox.pinboard.fetch("/threads/a/greeting").text == "hello", "a proxied request")
        sandbox.core.has_line("GET /threads/a/greeting")
        running.stop()
        sandbox.core.process("web", state="idle")


def test_the_image_is_marked_arm64_and_runs_a_child() -> None:
    with boot_podman(artefact("arm64/*-image.tar")) as podman:
        assert podman("inspect", "--format={{.Os}}/{{.Architecture}}", "pillion") == "linux/arm64"
        # The emulator and the child come from this machine.
        trees = [tree for tree in ("/usr/bin", "/usr/lib", "/lib", "/lib64") if os.path.exists(tree)]
        flags = [f"--entrypoint={EMULATOR}", *(f"--volume={tree}:{tree}:ro" for tree in trees)]
        assert podman("run", *flags, "pillion", "/usr/local/bin/pillion", "run", "--", "id", "-u") == "65532"
