"""What the proxy costs, beside one nginx worker in front of the same server."""

import contextlib
import re
import socket
import statistics
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from measure import Row, Scaling, cpu_seconds, medians, pss_mib, scratch, several_medians, wall_seconds
from support.common import children_of, free_port, until
from support.pillion import Workspace
from support.sandbox import Certificates, Sandbox, fetch

NGINX = """
daemon off; worker_processes 1; pid {name}.pid; error_log stderr;
events {{ worker_connections 11000; }}
http {{
  access_log off; keepalive_requests 1000000000; client_max_body_size 0; sendfile on;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  {body}
}}
"""
SERVER = 'server {{ listen 127.0.0.1:{port} backlog=4096; location / {{ return 200 "hello"; }} location /a/files/ {{ alias ./; }} }}'
PROXY = """
  upstream child {{ server 127.0.0.1:{child}; keepalive 128; keepalive_requests 1000000000; }}
  map $http_upgrade $upgrading {{ default upgrade; "" ""; }}
  server {{
    listen 127.0.0.1:{port} backlog=4096 {tls};
    location / {{
      proxy_pass http://child; proxy_http_version 1.1; proxy_buffering off; proxy_read_timeout 1h;
      proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $upgrading;
      proxy_set_header Host $http_host; proxy_set_header Pinboard-Proxy-Secret "";
    }}
  }}
"""
BALANCER = """
  upstream copies {{ least_conn; {servers} keepalive 128; keepalive_requests 1000000000; }}
  server {{
    listen 127.0.0.1:{port} backlog=4096;
    location / {{
      proxy_pass http://copies; proxy_http_version 1.1; proxy_buffering off;
      proxy_set_header Connection ""; proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for; proxy_set_header X-Forwarded-Proto $scheme;
    }}
  }}
"""


@dataclass
class Front:
    """A proxy under test."""

    port: int
    pids: list[int]
    secret: str = "0" * 64

    def cpu(self) -> float:
        return sum(map(cpu_seconds, self.pids))


def nginx_command(work: Workspace, body: str, port: int) -> list[str]:
    config = work.write(f"nginx-{port}.conf", NGINX.format(name=port, body=body))
    return ["nginx", "-p", str(work.dir), "-e", "stderr", "-c", str(config)]


def nginx(work: Workspace, body: str, port: int) -> list[int]:
    master = work.spawn(nginx_command(work, body, port))
    return [master.pid, *until(lambda: children_of(master.pid), "nginx to start")]


def web_server(work: Workspace, port: int) -> list[str]:
    """The end of a command line for `pillion run`."""
    return [f"--port={port}", "--", *nginx_command(work, SERVER.format(port=port), port)]


def nginx_on_any_port(work: Workspace, connections: str) -> list[str]:
    """A command that serves on $PORT."""
    config = NGINX.format(name="PORT", body=SERVER.format(port="PORT"))
    work.write("child.conf", config.replace("11000", connections))
    script = 'sed "s/PORT/$PORT/g" child.conf >$PORT.conf; exec nginx -p "$PWD" -e stderr -c $PORT.conf'
    return ["sh", "-c", script]


def nginx_front(work: Workspace, child: int, tls: Certificates | None = None) -> Front:
    port = free_port()
    options = f"ssl; ssl_certificate {tls.cert}; ssl_certificate_key {tls.key}" if tls else ""
    return Front(port, nginx(work, PROXY.format(port=port, child=child, tls=options), port))


def pillion_front(
    work: Workspace, sandbox: Sandbox, *process: str, env: dict[str, str] | None = None, **options: Any
) -> Front:
    port = free_port()
    flags = [f"--listen=127.0.0.1:{port}", "--namespace=/a", "--console=off"]
    running = work.start("run", *flags, *process, env=sandbox.pinboard.env() | (env or {}), **options)
    return Front(
        port, [running.pid], sandbox.pinboard.session(advertise_url=f"http://127.0.0.1:{port}").secret
    )


def pillion_before(work: Workspace, sandbox: Sandbox, listener: socket.socket) -> Front:
    """The server is this program, so Pillion's child only holds its socket."""
    stand_in = [f"--port={listener.getsockname()[1]}", "--", "sleep", "3600"]
    return pillion_front(work, sandbox, *stand_in, pass_fds=[listener.fileno()])


def load(front: Front, *options: str, seconds: int = 3, connections: int = 64) -> list[float]:
    """Microseconds of CPU for each request, and the 99th percentile in milliseconds."""
    before = front.cpu()
    argv = [
        "wrk",
        "-t1",
        f"-c{connections}",
        f"-d{seconds}",
        "--latency",
        f"-HPinboard-Proxy-Secret: {front.secret}",
        *options,
    ]
    report = subprocess.check_output([*argv, f"http://127.0.0.1:{front.port}/a/1/"], text=True)
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    (requests,) = re.findall(r"(\d+) requests in", report)
    ((p99, unit),) = re.findall(r"99%\s+([\d.]+)(\w+)", report)
    return [(front.cpu() - before) * 1e6 / int(requests), float(p99) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit]]


def memory_with_websockets(
    make_front: Callable[[Workspace, socket.socket], Front], count: int = 5000
) -> float:
    upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n"
    with scratch() as work, contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        front = make_front(work, listener)
        request = f"GET /a/1/ HTTP/1.1\r\nHost: a\r\nPinboard-Proxy-Secret: {front.secret}\r\n{upgrade}\r\n"
        for _ in range(count):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", front.port)))
            client.sendall(request.encode())
            while not (server := stack.enter_context(listener.accept()[0])).recv(4096):
                pass  # A readiness check.
            server.sendall(f"HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\n".encode())
            assert client.recv(4096).startswith(b"HTTP/1.1 101")
            for sender, receiver in (client, server), (server, client):
                sender.sendall(b"\x81\x02hi")
                assert receiver.recv(4096) == b"\x81\x02hi"
        memory = pss_mib(front.pids)
    return memory


def memory_with_tls() -> float:
    """Core speaks HTTPS itself, and nginx does for Pinboard."""
    with scratch() as work:
        tls = Certificates.make(work.dir / "tls")
        with Sandbox(tls=tls) as sandbox:
            secure = nginx_front(work, int(sandbox.pinboard.url.rpartition(":")[2]), tls)
            env = sandbox.core.env(operator=True) | {"PINBOARD_URL": f"https://127.0.0.1:{secure.port}"}
            front = pillion_front(work, sandbox, *web_server(work, free_port()), env=env)
            sandbox.core.next_beats(4)
            return pss_mib(front.pids)


def four_copies(work: Workspace) -> tuple[Front, Front]:
    """Pillion's exposed port and nginx, each balancing over the same four servers."""
    ours, theirs = free_port(), free_port()
    flags = ["--name=web", "--socket=s", "--console=off", "--replicas=4", f"--expose=127.0.0.1:{ours}"]
    running = work.start("run", *flags, "--", *nginx_on_any_port(work, "11000"))
    copies = work.process("web", "--socket=s", detail="4 of 4 ready")["replicas"]
    servers = "".join(f"server 127.0.0.1:{copy['port']}; " for copy in copies)
    body = BALANCER.format(servers=servers, port=theirs)
    return Front(ours, [running.pid]), Front(theirs, nginx(work, body, theirs))


def beside_peers() -> Iterator[Row]:
    yield Row("Memory, 1 child, TLS to both servers", "MiB PSS", memory_with_tls(), "the budget", 10, 1)
    with scratch() as work, Sandbox() as sandbox:
        child = free_port()
        pillion, peer = pillion_front(work, sandbox, *web_server(work, child)), nginx_front(work, child)
        ours, theirs = several_medians(lambda: load(pillion), lambda: load(peer), rounds=7)
        yield Row("Proxy, 64 connections", "µs CPU a request", ours[0], "nginx", theirs[0], 1)
        yield Row("Proxy, 64 connections, p99", "ms", ours[1], "nginx", theirs[1], 1)
        mine, other = medians(
            lambda: memory_with_websockets(lambda at, server: pillion_before(at, sandbox, server)),
            lambda: memory_with_websockets(lambda at, server: nginx_front(at, server.getsockname()[1])),
            rounds=1,
        )
        yield Row("5,000 idle WebSockets", "MiB PSS", mine, "nginx", other, 1 / 2)
    with scratch() as work:
        pillion, peer = four_copies(work)
        ours, theirs = several_medians(lambda: load(pillion), lambda: load(peer), rounds=5)
        yield Row("`expose`, 4 copies, 64 connections", "µs CPU a request", ours[0], "nginx", theirs[0], 1)


def download(work: Workspace, front: Front, megabytes: int) -> float:
    with (work.dir / str(megabytes)).open("wb") as file:
        file.truncate(megabytes * 10**6)
    before = front.cpu()
    argv = ["curl", "-fso/dev/null", "-w%{size_download}", f"-HPinboard-Proxy-Secret: {front.secret}"]
    size = subprocess.check_output([*argv, f"http://127.0.0.1:{front.port}/a/files/{megabytes}"])
    assert int(size) == megabytes * 10**6
    return (front.cpu() - before) * 1e6 / megabytes


def cold_starts(count: int) -> float:
    """Milliseconds for the first request of an id, whose child is a new nginx."""
    with scratch() as work, Sandbox() as sandbox:
        child = nginx_on_any_port(work, "16")
        front = pillion_front(work, sandbox, "--instances=per-id", "--capacity=1000", "--", *child)

        def first_request(number: int) -> None:
            url = f"http://127.0.0.1:{front.port}/a/{number}/"
            assert fetch(url, headers={"Pinboard-Proxy-Secret": front.secret}).text == "hello"

        return statistics.median(wall_seconds(lambda: first_request(number)) * 1e3 for number in range(count))


def scaling() -> Iterator[Scaling]:
    with scratch() as work, Sandbox() as sandbox:
        front = pillion_front(work, sandbox, *web_server(work, free_port()))
        costs = medians(lambda: download(work, front, 100), lambda: download(work, front, 1000), rounds=3)
        yield Scaling("Proxy, a body of 100 MB and of 1 GB", "µs CPU a MB", *costs)
        costs = medians(
            lambda: load(front, "-HConnection: close", seconds=1)[0],
            lambda: load(front, "-HConnection: close", seconds=1, connections=640)[0],
            rounds=3,
        )
        yield Scaling("Proxy, a new connection each time, 64 and 640 at once", "µs CPU a request", *costs)
    yield Scaling("Per-id cold start of nginx, 10 and 100 ids", "ms", cold_starts(10), cold_starts(100))
