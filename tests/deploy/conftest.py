from collections.abc import Iterator
from pathlib import Path

import pytest
from deploy.artefacts import artefact
from deploy.hosts import claim_network
from deploy.machine import Machine, boot_machine
from deploy.podman import Podman, boot_podman
from support.sandbox import Sandbox


@pytest.fixture(scope="session", autouse=True)
def private_network() -> None:
    claim_network("test-deploy")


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
