from collections.abc import Iterator
from pathlib import Path

import pytest
from deploy.artefacts import artefact
from deploy.cluster import Cluster, start_cluster
from deploy.hosts import run
from deploy.machine import Machine, boot_machine
from deploy.pods import Podman, boot_podman
from support.sandbox import Sandbox


@pytest.fixture(scope="session", autouse=True)
def private_network() -> None:
    if run("ip", "link", "show", "up"):
        pytest.exit("these tests need a network of their own; run ./dev test-deploy", returncode=2)
    run("ip", "link", "set", "lo", "up")


@pytest.fixture
def sandbox() -> Iterator[Sandbox]:
    with Sandbox() as running:
        yield running


@pytest.fixture
def bare_machine(tmp_path: Path) -> Iterator[Machine]:
    with boot_machine(tmp_path / "root") as machine:
        yield machine


@pytest.fixture
def machine(bare_machine: Machine) -> Machine:
    """With the Debian package installed."""
    bare_machine.install_deb(artefact("*.deb"))
    return bare_machine


@pytest.fixture
def podman() -> Iterator[Podman]:
    with boot_podman(artefact("*-image.tar")) as host:
        yield host


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with start_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running
