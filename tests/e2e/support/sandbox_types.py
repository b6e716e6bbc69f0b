"""What the sandbox's driver reads from it."""

import json
from dataclasses import dataclass
from email.message import Message
from typing import Any


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Call:
    """A call to Core or to Pinboard's registry."""

    number: int
    method: str
    target: str
    headers: dict[str, str]  # The names are in lower case.
    size: int
    body: Any  # Parsed if it is JSON. None once 64 MiB of newer bodies have arrived.
    arrived: float  # Seconds on CLOCK_BOOTTIME.
    finished: float | None  # None while in flight.
    status: int  # 0 while in flight, and for a call that got no answer.
    reply: Any


@dataclass(frozen=True)
class Line:
    sequence: int
    timestamp: str
    source: str
    level: str
    message: str


@dataclass(frozen=True)
class Execution:
    id: int
    run_id: int
    state: str
    active: bool
    lines: int


@dataclass(frozen=True)
class Process:
    id: int
    worker: str
    name: str
    type: str
    state: str
    desired: str
    desired_token: int
    ack_token: int
    run_id: int | None
    executions: list[Execution]  # One for each start, oldest first.

    @property
    def acked(self) -> bool:
        return self.ack_token >= self.desired_token


@dataclass(frozen=True)
class Session:
    id: str
    client_id: str
    secret: str
    advertise_url: str
    namespaces: list[str]
    hostname: str
    headroom: float
    draining: bool  # By its own word.
    drained: bool  # By an operator.
    superseded: bool
    replaced: bool  # Its client has registered again.
    alive: bool
    renewals: int


@dataclass(frozen=True)
class Placement:
    env: str
    namespace: str
    id: str
    session_id: str
    client_id: str
