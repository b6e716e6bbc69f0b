"""Children, probes, Core, Pinboard and control commands, all at once under one Pillion."""

import http.client
import re
import textwrap
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from support.common import PILLION, free_port, until
from support.pillion import Workspace
from support.sandbox import Sandbox

LINES = 20000
BURSTS = 40
OFTEN = 'interval = "50ms", timeout = "20s", failures = 1'

# No child starts a process or, but for the server, a thread: each is healthy whatever has run out.
TALKER = f"""
import os, signal, time
for burst in range({BURSTS}):
    while not os.path.exists(f"burst-{{burst}}"): time.sleep(0.01)
    print("\\n".join(f"line {{burst * {LINES // BURSTS} + n + 1}}" for n in range({LINES // BURSTS})))
signal.pause()
"""

SERVER = """
import http.server, os
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.send_header("Content-Length", "0"); self.end_headers()
    def log_message(self, *_): pass
http.server.HTTPServer.request_queue_size = 128
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""

PROCESSES = f"""
[process.web]
command = ["python3", "server.py"]
namespaces = ["/web"]
instances = "stateless"
live = {{ http = "http://localhost:$PORT/", {OFTEN} }}
[process.cache]
command = "python3 server.py"
port = PORT_OF_CACHE
ready = {{ tcp = "127.0.0.1:$PORT" }}
live = {{ tcp = "127.0.0.1:$PORT", {OFTEN} }}
[process.talker]
command = ["python3", "talker.py"]
start = "on-command"
live = {{ exec = "cat /dev/null; true", {OFTEN} }}
[process.job]
command = "echo ran >>runs"
type = "progressive"
start = "on-command"
[process.spare]
command = "sleep 600"
"""

HEALTHY = ["web", "cache", "talker"]


class MixedLoad:
    def __init__(
        self, work: Workspace, sandbox: Sandbox, prefix: list[str], more: str = "", **options: Any
    ) -> None:
        """`prefix` goes before Pillion's command line, and `more` after its processes."""
        self.work, self.sandbox = work, sandbox
        work.write("talker.py", TALKER)
        work.write("server.py", SERVER)
        work.write("token", sandbox.core.token)
        work.write(
            "pillion.toml", PROCESSES.replace("PORT_OF_CACHE", str(free_port())) + textwrap.dedent(more)
        )
        env = sandbox.core.env(interval="200ms") | sandbox.pinboard.env()
        flags = [
            "--state-dir=state",
            "--socket=control",
            "--core-token-file=token",
            f"--listen=127.0.0.1:{free_port()}",
        ]
        self.pillion = work.spawn([*prefix, PILLION, "up", *flags], env, **options)
        sandbox.core.start("talker")
        self._pids = [work.process(name, "--socket=control", ready=True)["pid"] for name in HEALTHY]
        sandbox.pinboard.session()
        self.answers: Counter[int] = Counter()
        self._jobs = 0

    def command(self, *args: str) -> str:
        """It must be answered, though the answer may be lost or a refusal."""
        return self.work.run(args[0], "--socket=control", *args[1:]).stdout

    def _request(self, number: int) -> None:
        try:
            self.answers[self.sandbox.pinboard.fetch(f"/web/{number}/").status] += 1
        except (OSError, http.client.HTTPException):
            self.answers[0] += 1

    def run(self, orders: bool = True) -> None:
        """With `orders`, also those that cannot be carried out until a process can be started."""
        with ThreadPoolExecutor(4) as users:
            for burst in range(BURSTS):
                self.work.write(f"burst-{burst}", "")
                requests = users.map(self._request, range(8))
                self.command("status")
                self.command("logs", "-n", "5")
                if orders and burst % 4 == 0:
                    self.command("start", "--wait", "job")
                    self._jobs += 1
                if orders and burst % 10 == 0:
                    self.command("restart", "spare")
                    self.command("reload")
                list(requests)
        self.sandbox.core.next_beats(3)
        assert self.pillion.process.poll() is None

    def check(self) -> None:
        """For when the want is over: nothing was harmed, and everything works."""
        until(lambda: self.sandbox.pinboard.fetch("/web/last/").status == 200, "a request to be served")
        assert self.answers[200] > 0
        for name, pid in zip(HEALTHY, self._pids):
            assert self.work.process(name, "--socket=control", ready=True)["pid"] == pid
        self.work.process("spare", "--socket=control", ready=True)
        self.work.process("job", "--socket=control", state="idle")
        assert self.work.read("runs").count("ran") <= self._jobs
        assert self.command("start", "--wait", "job").startswith("job exited with status 0")

        self.sandbox.core.has_line(f"line {LINES}", "talker")
        shown = [line.partition(" | ")[2] for line in self.command("logs", "talker").splitlines()]
        for lines in self.sandbox.core.messages("talker"), shown:
            numbers = [int(line.split()[1]) for line in lines if line.startswith("line ")]
            lost = sum(
                int(count) for line in lines for count in re.findall(r"^\[pillion\] \D*(\d+) lines?", line)
            )
            assert numbers == sorted(set(numbers)) and len(numbers) + lost == LINES
        assert self.pillion.stop() == 0
        assert "internal error" not in self.pillion.err
