"""Rootless podman on a throwaway host."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deploy.hosts import HERE, Host, booted


class Podman(Host):
    def __call__(self, *args: str, check: bool = True) -> str:
        return self.run("podman", *args, check=check)


@contextmanager
def boot_podman(pillion_image: Path) -> Iterator[Podman]:
    """With the image `pillion`."""
    as_nobody = "setpriv --reuid=nobody --regid=nogroup --clear-groups env".split()
    places = ["HOME=/run/home", "XDG_RUNTIME_DIR=/run/user", "CONTAINERS_CONF=/run/containers.conf"]
    with booted("catatonit", HERE / "podman-host.sh") as init:
        podman = Podman(init, *as_nobody, *places)
        podman("tag", podman.feed(pillion_image, "podman load --quiet").split()[-1], "pillion")
        yield podman
