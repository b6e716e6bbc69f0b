"""An image's STOPSIGNAL, which a container's runtime sends in place of TERM."""

import signal

import pytest
from support.common import free_port
from support.pillion import Workspace
from support.sandbox import fetch


def app(name: str) -> str:
    """On the signal it says so, and then ends when it is let."""
    wait = "until [ -e release ]; do sleep 0.02; done"
    return f"trap 'echo got {name}; {wait}; exit 0' {name}; echo up; while :; do sleep 0.05; done"


@pytest.mark.parametrize("name", ["QUIT", "WINCH", "INT", "USR1"])
@pytest.mark.parametrize("command", ["run", "up"])
def test_the_stop_signal_begins_a_shutdown(work: Workspace, command: str, name: str) -> None:
    address = f"127.0.0.1:{free_port()}"
    work.write("app.sh", app(name))
    work.write("pillion.toml", f'[process.app]\ncommand = "sh app.sh"\nstop_signal = "{name}"')
    wrapped = ["--stop-signal", name, "--restart", "always", "--", "sh", "app.sh"] if command == "run" else []
    pillion = work.start(command, "--admin-listen", address, *wrapped)
    pillion.prints("up\n")
    assert fetch(f"http://{address}/readyz").status == 200
    pillion.signal(signal.Signals["SIG" + name])
    pillion.prints(f"got {name}")
    assert fetch(f"http://{address}/readyz").status == 503
    work.write("release", "")
    assert pillion.wait() == 0 and pillion.out.count("got") == 1


@pytest.mark.parametrize("name", ["QUIT", "WINCH"])
def test_a_shim_stops_the_app_with_whichever_signal_the_runtime_sent(work: Workspace, name: str) -> None:
    work.start("sidecar", "--link", "link", "--socket", "control")
    shim = work.start("shim", "--link", "link", "--name", "app", "--", "sh", "-c", app(name))
    shim.prints("up")
    work.process("app", "--socket", "control", ready=True)
    shim.signal(signal.Signals["SIG" + name])
    shim.prints(f"got {name}")
    work.process("app", "--socket", "control", state="stopping")
    assert not work.status("--socket", "control")["ready"]
    work.write("release", "")
    assert shim.wait() == 0


def test_a_shim_passes_on_a_signal_from_inside_the_container(work: Workspace) -> None:
    work.write("release", "")
    work.start("sidecar", "--link", "link")
    shim = work.start("shim", "--link", "link", "--restart", "always", "--", "sh", "-c", app("HUP"))
    shim.prints("up")
    work.spawn(["sh", "-c", f"kill -HUP {shim.pid}"])
    shim.prints("up\ngot HUP\nup")
