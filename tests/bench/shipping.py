"""What it costs to get lines and states to Core, and how fast they get there."""

import os
import signal
import statistics
import time
from collections.abc import Callable, Iterator

from measure import CPU_A_LINE, Job, Row, Scaling, cpu_seconds, fed_by, medians, scaled, scratch, wall_seconds
from sink import Sink
from support.common import until
from support.pillion import Running, Workspace
from support.sandbox import Certificates, Sandbox
from texts import write_lines

BURST = 40_000

SYSLOG_NG = """
@version: 3.38
options {{ stats-freq(0); use-dns(no); }};
log {{
  source {{ stdin(flags(no-parse) log-iw-size(20000) log-fetch-limit(1000)); }};
  destination {{
    http(url("{url}") method("POST") headers("Content-Type: application/json", "Expect:")
         batch-lines(5000) batch-bytes(1048576) batch-timeout(50) log-fifo-size(40000)
         body-prefix("[") delimiter(",") body-suffix("]")
         body("$(format-json processName=app runId=1788012345678901234 sequence=$SEQNUM timestamp=$ISODATE source=stdout level=info message=$MSG)"));
  }};
  flags(flow-control);
}};
"""


def bursts(work: Workspace, count: int, style: str = "100-byte") -> list[str]:
    """A producer that stays within what a queue in memory holds, and stays alive at its end."""
    path = write_lines(work, BURST, style)
    return [
        "sh",
        "-c",
        f"for i in $(seq {count // BURST}); do cat '{path}'; sleep 0.6; done; exec sleep 3600",
    ]


def cost_of(sink: Sink, count: int, start: Callable[[], list[Running]]) -> float:
    sink.entries = 0
    shippers = start()
    until(lambda: sink.entries >= count, "every line to arrive", timeout=300)
    spent = sum(cpu_seconds(shipper.pid) for shipper in shippers)
    assert sink.entries == count, "lines were repeated"
    return spent * 1e6 / count


def shipped(work: Workspace, producer: list[str], count: int, via: str = "http") -> float:
    tls = Certificates.make(work.dir / "tls") if via == "https" else None
    process = ["--console=off", "--name=app", "--start=on-command", "--", *producer]
    with Sink(tls) as sink:
        env = {"SYNAPSYS_CORE_URL": sink.url, "SYNAPSYS_CORE_TOKEN": "unused-token"}
        env |= {"SSL_CERT_FILE": str(tls.ca)} if tls else {}

        def start() -> list[Running]:
            if via == "link":
                return [
                    work.start("sidecar", "--link=link", env=env),
                    work.start("shim", "--link=link", *process),
                ]
            if via == "otlp":
                return [
                    work.start(
                        "run", "--console=off", "--state-dir=none", f"--otlp-url={sink.url}", "--", *producer
                    )
                ]
            return [work.start("run", *process, env=env)]

        cost = cost_of(sink, count, start)
        work.stop_all()
    return cost


def syslog_ng(work: Workspace, producer: list[str], count: int) -> float:
    with Sink() as sink:
        work.write("syslog-ng.conf", SYSLOG_NG.format(url=sink.url))
        files = [f"--{name}={work.dir}/syslog-ng.{name}" for name in ["persist-file", "pidfile", "control"]]
        argv = ["syslog-ng", "--foreground", "--no-caps", f"--cfgfile={work.dir}/syslog-ng.conf", *files]
        cost = cost_of(sink, count, lambda: [fed_by(work, producer, argv)])
        work.stop_all()
    return cost


def delivery(count: int = 100_000) -> float:
    """Microseconds for each line, from the first to the last one stored."""
    with scratch() as work, Sandbox() as sandbox:
        sandbox.core.fault(delay_per_line=50e-6)
        script = f"echo $$ >pid; cat {write_lines(work, count)}; exec sleep 3600"
        work.start("run", "--console=off", "--", "sh", "-c", script, env=sandbox.core.env(True, "5s"))
        work.pid_in("pid")
        took = wall_seconds(lambda: until(lambda: sandbox.core.line_counts()["stored"] == count, timeout=120))
    return took * 1e6 / count


def state_latency() -> float:
    """Milliseconds from a child's death to the arrival of the beat that tells of it."""
    samples = []
    with scratch() as work, Sandbox() as sandbox:
        toml = "".join(f'[process.p{n}]\ncommand = ["sleep", "3600"]\nrestart = "never"\n' for n in range(9))
        work.up(toml, env=sandbox.core.env(True, "5s"))
        for name in (f"p{n}" for n in range(9)):
            sandbox.core.process(name, state="running", acked=True)
            pid = work.process(name)["pid"]
            time.sleep(0.3)
            seen, killed = len(sandbox.core.beats()), time.clock_gettime(time.CLOCK_BOOTTIME)
            os.kill(pid, signal.SIGKILL)
            sandbox.core.process(name, state="failed")
            told = next(
                beat for beat in sandbox.core.beats()[seen:] if (name, "failed") in states_in(beat.body)
            )
            samples.append((told.arrived - killed) * 1e3)
    return statistics.median(samples)


def states_in(beat: dict[str, list[dict[str, str]]]) -> list[tuple[str, str]]:
    return [(process["name"], process["currentState"]) for process in beat["processes"]]


def beside_peers() -> Iterator[Row]:
    count = 10 * BURST
    with scratch() as work:
        producer = bursts(work, count)
        ours, otlp, theirs = medians(
            lambda: shipped(work, producer, count),
            lambda: shipped(work, producer, count, "otlp"),
            lambda: syslog_ng(work, producer, count),
            rounds=3,
        )
    yield Row("Lines to JSON over HTTP", CPU_A_LINE, ours, "syslog-ng", theirs, 1 / 4)
    yield Row("Lines to OTLP", CPU_A_LINE, otlp, "syslog-ng, to JSON", theirs, 1 / 8)
    sdks = "Core's SDKs, by their defaults"
    (ours,) = medians(delivery, rounds=3)
    yield Row("Lines delivered to a Core that takes 50 µs each", "µs a line", ours, sdks, 1e6 / 20, 1 / 250)
    yield Row("A state change reaches Core", "ms", state_latency(), sdks, 5000, 1 / 50)


def shipping_of(via: str, style: str) -> Job:
    def prepare(work: Workspace, count: int) -> Callable[[], float]:
        producer = bursts(work, count, style)
        return lambda: shipped(work, producer, count, via)

    return prepare


def scaling() -> Iterator[Scaling]:
    yield scaled("To Core, JSON lines", CPU_A_LINE, BURST, shipping_of("http", "JSON"))
    yield scaled(
        "To Core, lines with a level in their prefix", CPU_A_LINE, BURST, shipping_of("http", "gunicorn")
    )
    yield scaled("To Core over HTTPS", CPU_A_LINE, BURST, shipping_of("https", "100-byte"))
    yield scaled(
        "To Core through shim and sidecar, both counted", CPU_A_LINE, BURST, shipping_of("link", "100-byte")
    )
