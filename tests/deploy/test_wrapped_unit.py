"""`pillion run` in front of the ExecStart of a unit that knows nothing of Pillion, under real systemd."""

import json
import socket

import pytest
from deploy.hosts import HERE
from deploy.machine import Machine
from support.common import free_port
from support.sandbox import Sandbox

# Python ignores SIGPIPE by itself, so a shell looks first.
START = """#!/bin/sh
IGNORED=$((0x$(sed -n 's/^SigIgn:\\s*//p' /proc/$$/status) >> 12 & 1)) exec /usr/bin/python3 /srv/service.py
"""

SERVICE = """
[Service]
Type=notify
ExecStart={wrapper} /srv/start
ExecReload=kill -HUP $MAINPID
User=nobody
StateDirectory=app
LoadCredential=password:/etc/credstore/password
FileDescriptorStoreMax=1
WatchdogSec=3s
LimitCORE=0
Environment={variables}
"""


@pytest.mark.parametrize("wrapper", ["", "pillion run --name app --"])
def test_a_socket_activated_notify_service_behaves_as_without_pillion(
    machine: Machine, sandbox: Sandbox, wrapper: str
) -> None:
    port = free_port()
    variables = " ".join(f"{name}={value}" for name, value in sandbox.core.env().items())
    machine.write("/srv/service.py", (HERE / "app/service.py").read_text())
    machine.write("/srv/start", START, mode="755")
    machine.credential("password", "open sesame")
    machine.write("/etc/systemd/system/app.service", SERVICE.format(wrapper=wrapper, variables=variables))
    machine.write("/etc/systemd/system/app.socket", f"[Socket]\nListenStream=127.0.0.1:{port}\n")
    machine.sh("systemctl daemon-reload; systemctl start app.socket")

    def answer(client: socket.socket) -> object:
        with client, client.makefile() as stream:
            return json.load(stream)

    first = socket.create_connection(("127.0.0.1", port), timeout=30)
    machine.reaches("app", StatusText="loading")
    assert machine.show("ActiveState", "app") == "activating"
    machine.write("/srv/loaded", "")
    expected = {
        "own_pid": [True] * 3,
        "watchdog": "3000000",
        "credential": "open sesame",
        "ignores_sigpipe": "1",
    }
    assert answer(first) == expected | {"sockets": "app.socket", "starts": 1}
    machine.reaches("app", ActiveState="active", StatusText="serving", NFileDescriptorStore="1")
    if wrapper:
        sandbox.core.process("app", state="running")

    machine.systemctl("reload", "app")
    machine.reaches("app", StatusText="reloaded")
    machine.systemctl("restart", "app")
    again = socket.create_connection(("127.0.0.1", port), timeout=30)
    assert answer(again) == expected | {"sockets": "app.socket:kept", "starts": 2}

    machine.systemctl("stop", "app")
    assert [machine.show(name, "app") for name in ("Result", "ExecMainStatus")] == ["success", "0"]

    machine.systemctl("start", "app")
    machine.write("/srv/hang", "")
    machine.reaches("app", ActiveState="failed", Result="watchdog", ExecMainStatus="6")
    assert machine.sh("cd /var/lib/app; ls; cat state.json") == "state.json\n3"
