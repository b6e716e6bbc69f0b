"""Starts pillion-sandbox on free ports, and drives it through the API in docs/sandbox.md.

def test_stop(work, sandbox):
    work.start("run", "--name", "job", "--", "sleep", "100", env=sandbox.core.env())
    sandbox.core.process("job", state="running")
    sandbox.core.stop("job")
    sandbox.core.process("job", state="idle", acked=True)
"""

import http.client
import json
import re
import subprocess
import time
from dataclasses import dataclass, fields
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlencode, urlsplit

from support.common import SANDBOX, until
from support.sandbox_types import Call, Execution, Line, Placement, Process, Reply, Session

T = TypeVar("T")

BEAT = "/api/v1/workers/heartbeat"
REGISTER = "/registry/register"
RENEW = "/registry/heartbeat"


def fetch(
    url: str, method: str = "GET", body: bytes | None = None, headers: dict[str, str] | None = None
) -> Reply:
    """One plain HTTP request on a connection of its own, whatever its status."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    try:
        connection.request(method, url.partition(parts.netloc)[2] or "/", body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def record(kind: Any, data: dict[str, Any], **known: Any) -> Any:
    """A dataclass from the JSON members of the same names."""
    return kind(**({field.name: data.get(camel_case(field.name)) for field in fields(kind)} | known))


def having(items: list[T], expected: dict[str, Any]) -> list[T]:
    return [item for item in items if all(getattr(item, name) == value for name, value in expected.items())]


@dataclass(frozen=True)
class Certificates:
    """A private CA, and a server certificate that it signed."""

    ca: Path
    cert: Path
    key: Path

    @classmethod
    def make(cls, directory: Path, names: str = "IP:127.0.0.1,DNS:localhost") -> Self:
        def issue(stem: str, *options: str) -> None:
            command = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split()
            files = ["-subj", f"/CN=sandbox {stem}", "-keyout", f"{stem}.key", "-out", f"{stem}.pem"]
            subprocess.run([*command, *files, *options], cwd=directory, check=True, capture_output=True)

        directory.mkdir(parents=True, exist_ok=True)
        issue("ca", "-addext", "keyUsage=critical,keyCertSign")
        extensions = ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"]
        issue("server", "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)
        return cls(directory / "ca.pem", directory / "server.pem", directory / "server.key")


class Api:
    """The API on the page's port."""

    def __init__(self, url: str) -> None:
        self.url = url

    def __call__(self, method: str, path: str, /, **members: Any) -> Any:
        body = {camel_case(name): value for name, value in members.items() if value is not None}
        reply = fetch(f"{self.url}/api/{path}", method, json.dumps(body).encode() if body else None)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.text}"
        return reply.json() if reply.body else None


class Fault:
    """Something that is wrong until `clear`, or until the end of its `with` block."""

    def __init__(self, api: Api, path: str) -> None:
        self._api, self._path = api, path

    def clear(self) -> None:
        self._api("DELETE", self._path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self.clear()


class Service:
    """What Core and Pinboard have in common: the calls received, and faults."""

    def __init__(self, api: Api, name: str) -> None:
        self._api, self._name = api, name
        self._settled: list[Call] = []
        self.url: str = self._state()["url"]

    def _state(self) -> dict[str, Any]:
        return dict(self._api("GET", "state")[self._name])

    def calls(self, path: str = "", at_least: int = 0) -> list[Call]:
        """The calls so far whose path begins so, those in flight too, once there are that many."""

        def enough() -> tuple[list[Call]] | None:
            after = self._settled[-1].number if self._settled else 0
            news = self._api("GET", f"calls/{self._name}?after={after}")["calls"]
            calls = self._settled + [record(Call, call) for call in news]
            self._settled = calls[: next((n for n, c in enumerate(calls) if c.finished is None), None)]
            wanted = [call for call in calls if call.target.startswith(path)]
            return (wanted,) if len(wanted) >= at_least else None

        return until(enough, f"{at_least} calls to {self._name} {path}")[0]

    def fault(
        self,
        *,
        path: str | None = None,
        containing: str | None = None,
        larger_than: int | None = None,
        client_id: str | None = None,
        times: int | None = None,
        handle_first: bool = False,
        delay: float | None = None,
        delay_per_line: float | None = None,
        hang: bool = False,
        drop: bool = False,
        status: int | None = None,
        headers: dict[str, str] | None = None,
        body: str | None = None,
    ) -> Fault:
        """The first five choose the calls; the rest are what happens to them, in this order.

        A lost reply is `handle_first=True, drop=True`; an unreadable one `status=200, body="<html>"`;
        a size limit `larger_than=N, status=413`. Clearing a fault lets the calls that it holds go on.
        """
        members = {name: value for name, value in locals().items() if name != "self"}
        fault = self._api("POST", "faults", service=self._name, **members)
        return Fault(self._api, f"faults/{fault['id']}")

    def outage(self) -> Fault:
        """Refuses connections, and closes each open one at its next request."""
        self._api("PUT", f"outages/{self._name}")
        return Fault(self._api, f"outages/{self._name}")


class Core(Service):
    token = "sandbox-core-token"
    operator_user = "operator"
    operator_password = "sandbox-password"

    def __init__(self, api: Api, ca: Path | None = None) -> None:
        super().__init__(api, "core")
        self._ca = ca

    def env(self, operator: bool = False, interval: str = "1s") -> dict[str, str]:
        """What a Pillion needs to heartbeat here; with `operator`, also to open its own runs."""
        env = {"SYNAPSYS_CORE_URL": self.url, "SYNAPSYS_CORE_TOKEN": self.token}
        env["SYNAPSYS_HEARTBEAT_INTERVAL"] = interval
        if operator:
            env["PILLION_CORE_OPERATOR_USER"] = self.operator_user
            env["PILLION_CORE_OPERATOR_PASSWORD"] = self.operator_password
        return env | ({"SSL_CERT_FILE": str(self._ca)} if self._ca else {})

    def processes(self) -> list[Process]:
        def process(data: dict[str, Any]) -> Process:
            runs = [record(Execution, run, run_id=int(run["runId"])) for run in data["executions"]]
            names = {"worker": data["workerName"], "state": data["currentState"]}
            found: Process = record(Process, data, executions=runs, desired=data["desiredState"], **names)
            return found

        return [process(data) for worker in self._state()["workers"] for data in worker["processes"]]

    def process(self, name: str | None = None, **expected: Any) -> Process:
        """Waits for a process with these attributes, such as `state="idle", acked=True`."""
        wanted = expected | ({"name": name} if name else {})
        return until(lambda: having(self.processes(), wanted), f"a process in Core with {wanted}")[0]

    def is_active(self, worker: str) -> bool:
        """Whether its last beat is within the interval that it declared."""
        return any(one["name"] == worker and one["active"] for one in self._state()["workers"])

    def start(self, name: str | None = None, **which: Any) -> int:
        """An operator's start, once Core knows the process. Gives the run id."""
        return int(self._api("POST", f"processes/{self.process(name, **which).id}/start")["runId"])

    def stop(self, name: str | None = None, **which: Any) -> None:
        self._api("POST", f"processes/{self.process(name, **which).id}/stop")

    def lines(self, name: str | None = None, run_id: int | None = None) -> list[Line]:
        """What is stored now for one run, or for all of a process's runs in order."""
        processes = having(self.processes(), {"name": name} if name else {})
        runs = [run for process in processes for run in process.executions if run_id in (None, run.run_id)]
        pages = [self._api("GET", f"executions/{run.id}/logs")["logs"] for run in runs]
        return [Line(**line) for page in pages for line in page]

    def messages(self, name: str | None = None, run_id: int | None = None) -> list[str]:
        return [line.message for line in self.lines(name, run_id)]

    def has_line(self, text: str, name: str | None = None, run_id: int | None = None) -> Line:
        """Waits for a stored line that holds the text."""

        def find() -> list[Line]:
            began = time.monotonic()
            found = [line for line in self.lines(name, run_id) if text in line.message]
            # Reading a long log again at once would keep Core busy, and Pillion would slow down to match.
            time.sleep(0 if found else 2 * (time.monotonic() - began))
            return found

        return until(find, f"{text!r} in Core")[0]

    def beats(self, at_least: int = 0) -> list[Call]:
        return self.calls(BEAT, at_least)

    def next_beats(self, count: int = 1) -> list[Call]:
        """Waits until that many more beats have arrived, and gives them."""
        seen = len(self.beats())
        return self.beats(seen + count)[seen:]

    def max_beats_in_flight(self) -> int:
        """The most that any one worker has had open at once."""
        return int(self._state()["maxBeatsInFlight"])

    def line_counts(self) -> dict[str, int]:
        """Entries `stored`, `repeated`, `conflicting` (other text under a taken number) and `skipped`."""
        return dict(self._state()["lines"])

    def configure(
        self,
        *,
        operator_auth: bool | None = None,
        line_cost: float | None = None,
        roll_back: bool | None = None,
    ) -> None:
        """Without `operator_auth`, a login sets no cookies and the operator API needs none.

        A beat holds the one write lock for `line_cost` seconds a line. If its client hangs up meanwhile
        it is still carried out, unless `roll_back` drops it as the real Core does.
        """
        self._api("POST", "settings", **{name: value for name, value in locals().items() if name != "self"})

    def poison(self, text: str, hang: bool = False) -> Fault:
        """Each beat that holds the text gets 500, or with `hang` no answer. None of it is stored."""
        escaped = json.dumps(text, ensure_ascii=False)[1:-1]
        return self.fault(path=BEAT, containing=escaped, hang=hang, status=None if hang else 500)

    def overviews(self, search: str = "", page: int = 1, page_size: int = 10) -> Any:
        """Logs in as the operator, and gives the answer to Core's own `GET /api/state`."""
        credentials = {"username": self.operator_user, "password": self.operator_password}
        login = fetch(f"{self.url}/api/auth/login", "POST", json.dumps(credentials).encode())
        cookies = "; ".join(cookie.partition(";")[0] for cookie in login.headers.get_all("Set-Cookie", []))
        query = urlencode({"processesSearch": search, "processesPage": page, "processesPageSize": page_size})
        reply = fetch(f"{self.url}/api/state?{query}", headers={"Cookie": cookies})
        assert reply.status == 200, reply.text
        return reply.json()

    def set_token(self, token: str) -> None:
        self._api("POST", "settings", core_token=token)
        self.token = token

    def backup(self) -> None:
        self._api("POST", "core/backup")

    def restore(self) -> None:
        self._api("POST", "core/restore")

    def reset(self) -> None:
        self._api("POST", "core/reset")


class Pinboard(Service):
    token = "sandbox-pinboard-token"

    def __init__(self, api: Api) -> None:
        super().__init__(api, "pinboard")

    def env(self) -> dict[str, str]:
        """What a Pillion needs to register here, but for a `--listen` port of its own."""
        return {"PINBOARD_URL": self.url, "PINBOARD_WORKER_TOKEN": self.token}

    def fetch(
        self, path: str, method: str = "GET", body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> Reply:
        """A user's request, which Pinboard places and forwards."""
        return fetch(self.url + path, method, body, headers)

    def sessions(self) -> list[Session]:
        """Oldest first, dead ones too."""
        return [record(Session, session) for session in self._state()["sessions"]]

    def session(self, **expected: Any) -> Session:
        """Waits for a live session with these attributes, such as `draining=True`. Gives the newest."""
        wanted = {"alive": True} | expected
        return until(lambda: having(self.sessions(), wanted), f"a Pinboard session with {wanted}")[-1]

    def placements(self) -> list[Placement]:
        return [record(Placement, placement) for placement in self._state()["placements"]]

    def registrations(self, at_least: int = 0) -> list[Call]:
        return self.calls(REGISTER, at_least)

    def renewals(self, at_least: int = 0) -> list[Call]:
        return self.calls(RENEW, at_least)

    def configure(
        self,
        *,
        lease: float | None = None,
        hostname_aware: bool | None = None,
        serving: bool | None = None,
        renewal_endpoint: bool | None = None,
    ) -> None:
        """The lease is in seconds."""
        self._api("POST", "settings", **{name: value for name, value in locals().items() if name != "self"})

    def drain(self, client_id: str, deadline: float | None = None) -> Fault:
        """An operator's drain, with the seconds until the client's ids are released."""
        path = f"drains/{quote(client_id, safe='')}"
        self._api("PUT", path, deadline=deadline)
        return Fault(self._api, path)

    def expire(self, session_id: str) -> None:
        self._api("POST", f"sessions/{session_id}/expire")

    def cut_off(self, client_id: str) -> Fault:
        """That worker's registry calls get no answer. Requests are still forwarded to it."""
        return self.fault(client_id=client_id, drop=True)

    def allow(self, token: str, **principal: Any) -> None:
        """Takes `account`, `worker_scope`, and the claim's `namespaces`, `backend_hosts`, `ports`,
        `hostnames` and `envs`."""
        self._api("PUT", f"tokens/{quote(token, safe='')}", **principal)

    def set_token(self, token: str) -> None:
        self._api("DELETE", f"tokens/{quote(self.token, safe='')}")
        self.allow(token)
        self.token = token


class Sandbox:
    """One pillion-sandbox, for the length of a `with` block. With `tls`, its Core speaks HTTPS."""

    def __init__(self, *flags: str, tls: Certificates | None = None, port: int = 0) -> None:
        argv = [SANDBOX, f"--port={port}", "--core-port=0", "--pinboard-port=0", *flags]
        argv += [f"--tls-cert={tls.cert}", f"--tls-key={tls.key}"] if tls else []
        self.process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.url = self.process.stdout.readline().split()[-1]
        self.api = Api(self.url)
        self.core = Core(self.api, tls.ca if tls else None)
        self.pinboard = Pinboard(self.api)

    def env(self, operator: bool = False) -> dict[str, str]:
        """The variables for both Core and Pinboard."""
        return self.core.env(operator) | self.pinboard.env()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self.process.terminate()
        self.process.communicate(timeout=30)
        assert self.process.returncode == 0, "the sandbox crashed"
