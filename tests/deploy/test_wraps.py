"""subprojects/*.wrap under this machine's Meson. `./dev test-debian` also compiles through them."""

import json
from pathlib import Path

import pytest
from deploy.artefacts import NOTICES, missing
from deploy.hosts import run
from support.common import ROOT


def libraries(build: Path) -> dict[str, str]:
    subprojects = json.loads(run("meson", "introspect", "--projectinfo", build))["subprojects"]
    return {subproject["name"]: subproject["version"] for subproject in subprojects}


@pytest.mark.skipif(not (ROOT / ".deps").exists(), reason="every build here has used the wraps")
def test_the_wraps_give_the_tested_versions_and_their_licences(tmp_path: Path) -> None:
    clone = tmp_path / "clone"
    run("git", "clone", ROOT.as_uri(), clone)
    run(ROOT / "scripts/stand-in-wraps.sh", clone)
    # pkg-config has every library here, and still the wraps must be chosen.
    offered = ROOT / ".deps/pkgconfig"
    run("meson", "setup", "build", "--fatal-meson-warnings", f"--pkg-config-path={offered}", cwd=clone)

    tested = {file.stem.lower(): run("pkg-config", "--modversion", file) for file in offered.iterdir()}
    assert libraries(clone / "build") == tested
    own = (clone / "packaging/debian/copyright").read_text()
    assert not missing(NOTICES, own + run(clone / "packaging/notices.sh", "dynamic"))
