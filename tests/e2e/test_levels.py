"""The levels of what real programs write, in each place where a level shows."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from support.common import free_port, until
from support.otlp import Receiver
from support.pillion import Workspace
from support.sandbox import Sandbox, fetch

APP = """
import celery

queue = celery.Celery(broker="memory://")

@celery.signals.worker_ready.connect
def ready(**_):
    celery.utils.log.get_logger("shop").warning("stock is low, but no error")

def web(environ, start):
    raise ValueError("no such order")
"""

JSON_LOGGER = """
import logging, time
from pythonjsonlogger.jsonlogger import JsonFormatter

logging.basicConfig(level="DEBUG")
logging.root.handlers[0].setFormatter(JsonFormatter("%(message)s %(levelname)s"))
logging.debug("error budget is fine")
logging.critical("out of tea")
time.sleep(600)
"""

# A process, a text in one of its lines, and that line's level.
MEANT = [
    ("gunicorn", "Listening at", "info"),
    ("gunicorn", "Error handling request", "error"),
    ("gunicorn", "Traceback (most recent call last)", "error"),
    ("gunicorn", "ValueError: no such order", "error"),
    ("celery", "Connected to memory", "info"),
    ("celery", "stock is low", "warning"),
    ("postgres", "ready to accept connections", "info"),
    ("postgres", "second line of a statement", "info"),
    ("postgres", "take care", "warning"),
    ("postgres", "HINT:  a hint", "warning"),
    ("postgres", "division by zero", "error"),
    ("nginx", "start worker process", "notice"),
    ("nginx", "No such file or directory", "error"),
    ("nginx", '"GET /error HTTP/1.1" 404', "info"),
    ("json", "error budget is fine", "debug"),
    ("json", "out of tea", "fatal"),
]


def test_real_programs_get_the_levels_that_they_meant(
    work: Workspace, sandbox: Sandbox, otlp: Receiver
) -> None:
    web, nginx = free_port(), free_port()
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    paths = "".join(
        f"{kind}_temp_path {kind};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    server = f"server {{ listen 127.0.0.1:{nginx}; root /nonexistent; }}"
    work.write(
        "nginx.conf",
        f"daemon off; pid nginx.pid; error_log stderr notice; events {{}} http {{ access_log /dev/stdout; {paths} {server} }}",
    )
    work.write("app.py", APP)
    work.write("logger.py", JSON_LOGGER)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        toml = f"""
            [process.gunicorn]
            command = "gunicorn -b 127.0.0.1:{web} app:web"
            ready = "tcp://127.0.0.1:{web}"
            [process.celery]
            command = "celery -A app.queue worker -l info -P solo --without-mingle --without-gossip"
            [process.postgres]
            command = "{programs}/initdb -N -A trust -U admin data && exec {programs}/postgres -D data -k . -h '' -c log_statement=ddl"
            dir = "{folder}"
            stop_signal = "INT"
            {'user = "nobody"' if os.geteuid() == 0 else ""}
            [process.nginx]
            command = "nginx -p {work.dir} -c nginx.conf -e stderr"
            ready = "tcp://127.0.0.1:{nginx}"
            [process.json]
            command = "python3 logger.py"
            """
        pillion = work.up(toml, "--console=json", env=sandbox.core.env(operator=True) | otlp.env)
        for name, port in [("gunicorn", web), ("nginx", nginx)]:
            work.process(name, ready=True)
            fetch(f"http://127.0.0.1:{port}/error")
        pillion.prints("ready to accept connections")
        statements = [
            "create table t (\n-- second line of a statement\n)",
            "do $$ begin raise warning 'take care' using hint = 'a hint'; end $$",
            "select 1/0",
        ]
        psql = [
            "psql",
            "-h",
            f"{folder}/data",
            "-U",
            "admin",
            "postgres",
            *(f"-c{one}" for one in statements),
        ]
        subprocess.run(psql, env=work.env, capture_output=True)

        for name, text, level in MEANT:
            assert sandbox.core.has_line(text, name).level == (
                "error" if level in ("error", "fatal") else "info"
            ), text
            records = until(lambda: [one for one in otlp.records(name) if text in one.body], text)
            assert records[0].severity[1] == level, text
        stored = work.run("logs", "--json").stdout
        assert pillion.stop() == 0

    for output in [stored, pillion.out + pillion.err]:
        lines = [json.loads(line) for line in output.splitlines()]
        for name, text, level in MEANT:
            assert (
                next(one for one in lines if one.get("process") == name and text in one["message"])["level"]
                == level
            ), text
    assert sandbox.core.has_line("Listening at", "gunicorn").source == "stderr"


def test_journald_gets_the_level_before_the_untouched_line(work: Workspace) -> None:
    script = "echo 'DEBUG a' >&2; echo '<0>b'; echo c >&2; echo d"
    with (work.dir / "journal").open("w") as journal:
        status = os.fstat(journal.fileno())
        env = {"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}
        work.start(
            "run",
            "--console=prefix",
            "--name=app",
            "--",
            "sh",
            "-c",
            script,
            env=env,
            stdout=journal,
            stderr=journal,
        )
    expected = {"<7>app | DEBUG a", "<2>app | <0>b", "<3>app | c", "<6>app | d"}
    until(lambda: expected <= set(work.read("journal").splitlines()), "the lines")
