"""The images that the guest needs beside Pillion's, made of this machine's programs."""

import hashlib
import io
import json
import re
import tarfile
from pathlib import Path
from typing import Any

from deploy.hosts import run


def archive(files: dict[str, bytes], links: dict[str, str] | None = None) -> bytes:
    """Each file may be executed, and each link is symbolic."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
        for name, target in (links or {}).items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            tar.addfile(entry)
    return buffer.getvalue()


def image(name: str, layer: bytes, **config: Any) -> bytes:
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    about = {"architecture": "amd64", "os": "linux", "config": config, "rootfs": layers}
    manifest = [{"Config": "about.json", "RepoTags": [f"localhost/{name}"], "Layers": ["layer.tar"]}]
    texts = {"manifest.json": json.dumps(manifest).encode(), "about.json": json.dumps(about).encode()}
    return archive(texts | {"layer.tar": layer})


def write_images(folder: Path) -> None:
    """`app:1.0.0` is nginx, BusyBox and app/. `app:quit` is the same, with nginx's own STOPSIGNAL."""
    busybox = {"/bin/busybox": Path("/bin/busybox").read_bytes()}
    nginx = ["/usr/sbin/nginx", *re.findall(r"/\S+", run("ldd", "/usr/sbin/nginx"))]
    files = busybox | {path: Path(path).read_bytes() for path in nginx}
    for file in Path(__file__).with_name("app").iterdir():
        files[f"/app/{file.name.removesuffix('.sh')}"] = file.read_bytes()
    app = archive(files, {"bin/sh": "busybox"})

    (folder / "app.tar").write_bytes(image("app:1.0.0", app))
    (folder / "quit.tar").write_bytes(image("app:quit", app, StopSignal="SIGQUIT"))
    pause = ["/bin/busybox", "sleep", "inf"]
    (folder / "pause.tar").write_bytes(image("pause:1", archive(busybox), Entrypoint=pause, User="65535"))
