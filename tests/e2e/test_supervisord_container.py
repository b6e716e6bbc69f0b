"""A container's supervisord.conf, through a crash, a failed start and a stop: as it is under supervisord and
under Pillion, and as `pillion import` prints it."""

import getpass
import glob
import os
import signal

import pytest
from support.common import PILLION, alive, free_port, until
from support.pillion import Workspace
from support.sandbox import fetch

CONF = """
[supervisord]
nodaemon=true
logfile=supervisord.log
environment=STAGE="%(ENV_APP_STAGE)s"

[include]
files = conf.d/*.conf

[program:nginx]
command=nginx -p %(here)s -c nginx.conf -e stderr -g "daemon off;"
priority=20
stopsignal=QUIT
autorestart=true            ; whatever its status
stdout_logfile=/dev/stdout
stdout_logfile_maxbytes=0
stderr_logfile=/dev/stderr
stderr_logfile_maxbytes=0

[program:php-fpm]
command=%(ENV_PHP_FPM)s --nodaemonize --allow-to-run-as-root -n
    --prefix %(here)s --fpm-config fpm.conf
priority=10
stopsignal=QUIT
"""

WORKERS = """
[program:worker]
command=sh worker.sh %(process_num)d "%(ENV_QUEUE_KEY)s"
process_name=%(program_name)s_%(process_num)02d
numprocs=3
numprocs_start=1
stopasgroup=true
redirect_stderr=true
stdout_logfile=%(here)s/../worker-%(process_num)d.log

[program:broken]
command=sh -c 'echo $$ >>broken.tries'
autorestart=false
startsecs=60
startretries=1
"""

# It leaves the stop of its helper to the signal for the group, and takes a while over its own.
WORKER = """
echo "$SUPERVISOR_GROUP_NAME $SUPERVISOR_PROCESS_NAME $STAGE $2"
echo second >&2
echo third
trap 'wait; sleep 0.2; test -e nginx.pid && test -e fpm.pid && echo stopped first; exit' TERM
sh -c 'echo $PPID >worker-$0.pid; exec sleep 100' $1 &
wait
"""

FPM = """
[global]
pid = {dir}/fpm.pid
error_log = {dir}/fpm.log
[www]
listen = 127.0.0.1:{fpm}
pm = static
pm.max_children = 1
clear_env = no
"""

NGINX = """
pid nginx.pid; events {{}}
http {{ access_log off; {paths}
  server {{ listen 127.0.0.1:{web};
    location / {{
      fastcgi_pass 127.0.0.1:{fpm};
      fastcgi_param SCRIPT_FILENAME {dir}/index.php;
      fastcgi_param REQUEST_METHOD $request_method;
}} }} }}
"""


def write_project(work: Workspace) -> str:
    """Gives the site's URL."""
    paths = "".join(f"{kind}_temp_path {kind};" for kind in "client_body proxy fastcgi uwsgi scgi".split())
    facts = {"dir": work.dir, "web": free_port(), "fpm": free_port(), "paths": paths}
    work.write("supervisord.conf", CONF)
    work.write("conf.d/workers.conf", WORKERS)
    work.write("worker.sh", WORKER)
    work.write("fpm.conf", FPM.format(**facts) + f"user = {getpass.getuser()}\n")
    work.write("nginx.conf", NGINX.format(**facts))
    work.write("index.php", "<?php echo getenv('STAGE'), ' ', getenv('SUPERVISOR_PROCESS_NAME');")
    return f"http://127.0.0.1:{facts['web']}/"


def serves(url: str) -> bool:
    try:
        return fetch(url).body == b"live php-fpm"
    except OSError:
        return False


@pytest.mark.parametrize("runner", ["supervisord", "pillion", "imported"])
def test_a_container_behaves_alike(work: Workspace, runner: str) -> None:
    url = write_project(work)
    env = {"APP_STAGE": "live", "QUEUE_KEY": "hunter2 too", "PHP_FPM": glob.glob("/usr/sbin/php-fpm*")[0]}
    env["TMPDIR"] = str(work.dir)
    command = [PILLION, "up", "supervisord.conf"]
    if runner == "supervisord":
        command = ["supervisord", "-c", "supervisord.conf"]
    elif runner == "imported":
        imported = work.run("import", "supervisord.conf")
        assert (imported.returncode, imported.stderr) == (0, "")
        work.write("pillion.toml", imported.stdout)
        plan = work.run("check", "supervisord.conf", env=env)
        assert (plan.returncode, plan.stderr) == (0, "") and "hunter2" not in plan.stdout
        assert work.run("check", env=env).stdout == plan.stdout
        command.pop()
    running = work.spawn(command, env)
    until(lambda: serves(url), "the site")

    # A start that fails is tried again as often as the file says, and disturbs nothing else.
    running.prints("gave up: broken" if runner == "supervisord" else "broken: giving up")
    tries = len(work.read("broken.tries").split())
    assert tries == 2

    first = [work.pid_in(f"worker-{number}.pid") for number in (1, 2, 3)]
    os.killpg(first[1], signal.SIGKILL)
    until(lambda: work.pid_in("worker-2.pid") != first[1], "a new worker")
    assert alive(first[0]) and alive(first[2]) and serves(url)

    assert running.stop() == 0
    assert not work.survivors()
    assert len(work.read("broken.tries").split()) == tries
    for number, starts in ((1, 1), (2, 2), (3, 1)):
        greeting = f"worker worker_0{number} live hunter2 too\nsecond\nthird\n"
        assert work.read(f"worker-{number}.log") == greeting * starts + "stopped first\n"
    assert "third" not in running.out + running.err
