import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from cluster.control_plane import Cluster, start_cluster
from cluster.examples import Examples
from cluster.guest import Guest, add_network
from cluster.images import write_images
from cluster.relay import relays
from deploy.artefacts import artefact
from deploy.hosts import claim_network
from support.common import Polling, until
from support.otlp import Receiver
from support.sandbox import Sandbox

Polling.pause, Polling.timeout = 0.2, 200


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """There is one guest at a time, so those that boot their own go before the node."""
    items.sort(key=lambda item: "node" in getattr(item, "fixturenames"))
    for item in items:
        item.add_marker(pytest.mark.timeout(900))


@pytest.fixture(scope="session", autouse=True)
def private_network() -> None:
    claim_network("test-cluster")
    add_network()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with start_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="session")
def node(cluster: Cluster, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Guest]:
    data = tmp_path_factory.mktemp("node")
    write_images(data)
    shutil.copy(artefact("*-image.tar"), data)
    cluster.write_kubeconfig(data)
    guest = Guest(data)
    try:
        guest.boot()
        guest.sh("./kubelet.sh")
        until(lambda: cluster.items("nodes"), "the node")
        cluster.kubectl("wait", "--for=condition=Ready", "--timeout=200s", "node/node")
        yield guest
    finally:
        guest.cut_power()


@pytest.fixture
def receiver() -> Iterator[Receiver]:
    with Receiver() as running:
        yield running


@pytest.fixture
def sandbox(receiver: Receiver) -> Iterator[Sandbox]:
    """The guest reaches it, and the receiver, at the URLs in relay.py."""
    with Sandbox() as running, relays(running.core.url, running.pinboard.url, receiver.url):
        yield running


@pytest.fixture
def examples(cluster: Cluster, node: Guest, sandbox: Sandbox, tmp_path: Path) -> Iterator[Examples]:
    copy = Examples(cluster, node, sandbox, tmp_path / "kubernetes")
    yield copy
    copy.clear()
