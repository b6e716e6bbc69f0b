"""A supervisord.conf and `pillion import` as a user meets them, and the keys that came with them."""

import os
import tomllib
from typing import Any

import pytest
from support.common import alive, until
from support.config import WEB, refusal
from support.pillion import Workspace

APP = "[program:app]\ncommand=true\n"


def checked(work: Workspace, file: str, env: dict[str, str] | None = None) -> tuple[dict[str, Any], str]:
    """The plan and the warnings."""
    result = work.run("check", file, env=env)
    assert result.returncode == 0, result.stderr
    assert "hunter2" not in result.stdout + result.stderr
    return tomllib.loads(result.stdout), result.stderr


def test_a_fragment_has_supervisords_defaults_however_it_is_saved(work: Workspace) -> None:
    work.write("etc/app.conf", APP)
    work.write("etc/APP.INI", "\ufeff [ program: app ] \r\n\r\n COMMAND : true\u00a0\t\r\n")
    plan, warnings = checked(work, "etc/app.conf")
    assert (plan, warnings) == checked(work, "etc/APP.INI") and not warnings
    expected = {"restart": "on-failure", "min_uptime": "1s", "start_retries": 3, "stop_timeout": "10s"}
    assert expected.items() <= plan["process"]["app"].items()
    assert "dir" not in plan["process"]["app"]


def test_problems_are_listed_together_across_files(work: Workspace) -> None:
    work.write("s.conf", APP + "startsecs=1s\nstray\n[include]\nfiles=d/*.conf\n")
    work.write("d/b.conf", "[program:b]\ncommand=date +%s\nstopsignal=END\n[program:c]\n")
    lines = refusal(work, "up", "s.conf").splitlines()
    places = ["b.conf:2: [program:b] command", "b.conf:3:", "b.conf:4: [program:c]", "s.conf:3:", "s.conf:4:"]
    assert len(lines) == len(places) and all(place in line for place, line in zip(places, lines))


@pytest.mark.parametrize(
    "text, cause",
    [
        ("[supervisord]\n", "add a [program:NAME]"),
        ("command=true\n", "in no section"),
        (APP + "command=echo %(ENV_GONE)s", "GONE is not set"),
        (APP + "command=echo %(name)s", "program_name"),
        (APP + "command=echo %(program_name)d", "with the s"),
        (APP + "command=sh -c 'echo hunter2 ; true'", "begins a comment"),
        (APP + "command=echo %(ENV_SYNAPSYS_CORE_TOKEN)s", "own secret"),
        (APP + "autostart=%(ENV_KEY)s", "true or false"),
        (APP + "environment=A=hunter2 B=c", "a comma between"),
        (APP + "numprocs=2", "process_name"),
        (APP + "process_name=%(process_num)d\nnumprocs=10001", "limit of 10000"),
        (APP + "command=%(program_name)9999999999s", "limit of 4 MiB"),
        (APP + "process_name=%(process_num)d\nnumprocs=9999\ndirectory=%(here)999999s", "256 MiB"),
        (APP + "stdout_logfile=gone/log", "create the folder"),
        (APP + "[group:g]\nprograms=app,ghost", "no [program:ghost]"),
        (APP + "[group:g]\nprograms=app,app", "two processes are named g:app"),
        (APP + "[fcgi-program:php]\ncommand=true", "spawn-fcgi"),
        (APP + "[include]\nfiles=big big", "together are larger than the limit of 4 MiB"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(work: Workspace, text: str, cause: str) -> None:
    work.write("s.conf", text)
    if "big" in text:
        work.write("big", "#" * (3 << 20))
    assert cause in refusal(work, "check", "s.conf", env={"SYNAPSYS_CORE_TOKEN": "hunter2", "KEY": "hunter2"})


def test_what_has_no_effect_is_named_and_the_rest_runs(work: Workspace) -> None:
    quiet = "[unix_http_server]\nfile=/x\n[supervisorctl]\n[rpcinterface:supervisor]\n[inet_http_server]\n"
    quiet += "[supervisord]\nnodaemon=true\npidfile=/x\nlogfile=/x\nuser=root\n"
    causes = {
        "strip_ansi=true": "as they are written",
        "childlogdir=/x": "pillion logs",
        "umask=077": "with nodaemon",
        APP + "autorestrat=true": "did you mean autorestart?",
        "essential=true": "pillion import",
        "stdout_syslog=true": "syslog",
        "stderr_events_enabled=true": "no events",
        "killasgroup=false": "whole tree",
        "environment=A=b#hunter2": "put it in quotes",
        "stdout_logfile=out\n  autostart=false": "indented",
        "[eventlistener:exit]": "essential",
        "[programs:x]": "did you mean program?",
        "[DEFAULT]\ncolour=red": "unknown key",
        "[include]\nfiles=none/* nested.conf": "no file matches none/*",
    }
    work.write("s.conf", quiet + "\n".join(causes))
    work.write("nested.conf", "[include]\nfiles=more")
    nested, *lines = checked(work, "s.conf")[1].splitlines()
    assert "nested.conf:1: [include]" in nested
    assert len(lines) == len(causes) and all(cause in line for cause, line in zip(causes.values(), lines))


def test_commands_find_it_and_a_reload_reads_the_includes(work: Workspace) -> None:
    work.write("etc/s.conf", "[include]\nfiles=d/*\n[program:a]\ncommand=sleep 100\n")
    running = work.start("up", "etc/s.conf")
    pid = work.process("a", "--file", "etc/s.conf", state="running")["pid"]
    work.write("etc/d/b", "[program:b]\ncommand=sleep 100\nautostart=no\n[group:g]\nprograms=b\n")
    assert work.run("reload", "--file", "etc/s.conf").returncode == 0
    assert work.run("start", "g:*", "--file", "etc/s.conf").returncode == 0
    assert work.process("a", "--file", "etc")["pid"] == pid
    assert running.stop() == 0


def test_each_stream_goes_where_the_file_says_and_to_the_journal(work: Workspace) -> None:
    program = "[program:{0}]\ncommand=sh -c 'echo {0}-out; echo {0}-err >&2; exec sleep 100'\n"
    program += "stdout_logfile={1}\nstderr_logfile={2}\n"
    work.write(
        "s.conf", program.format("a", "NONE", "/proc/1/fd/1") + program.format("b", "b.log", "/dev/fd/2")
    )
    running = work.start("up", "s.conf")
    for line in ("a-out", "a-err", "b-out", "b-err"):
        until(lambda: line in work.run("logs").stdout, line)
    assert running.stop() == 0
    assert (running.out, work.read("b.log")) == ("a-err\n", "b-out\n")
    assert "b-err\n" in running.err.splitlines(keepends=True) and "-out" not in running.err


def test_a_flood_is_rotated_with_no_line_lost(work: Workspace) -> None:
    job = 'type = "progressive"\nessential = true\nstdout_max_size = "1M"\nstdout_backups = 20\n'
    running = work.up(f'[process.a]\ncommand = ["seq", "1000000"]\nstdout_file = "log"\n{job}')
    assert running.wait() == 0
    texts = [work.read(name) for name in [f"log.{n}" for n in range(6, 0, -1)] + ["log"]]
    assert all(0 <= len(text) - (1 << 20) < 8 and text.endswith("\n") for text in texts[:-1])
    assert "".join(texts) == "".join(f"{n}\n" for n in range(1, 1_000_001))


@pytest.mark.parametrize("file", ["/dev/full", "gone/log", "fifo"])
def test_a_file_that_takes_nothing_stalls_nothing(work: Workspace, file: str) -> None:
    os.mkfifo(work.dir / "fifo")
    running = work.up(
        f'[process.a]\ncommand = "seq 200000; echo over >&2; sleep 100"\nstdout_file = "{file}"'
    )
    running.prints("| over")
    running.prints("may miss output")
    assert running.stop() == 0


def test_what_a_program_starts_in_the_background_lives_on(work: Workspace) -> None:
    work.write("s.conf", "[program:cron]\ncommand=sh -c 'sleep 100 & echo $! >pid'\nstartsecs=0\n")
    running = work.start("up", "s.conf")
    pid = work.pid_in("pid")
    work.process("cron", state="running", pid=pid)
    assert running.stop() == 0 and not alive(pid)


def test_import_keeps_references_and_says_where_it_cannot(work: Workspace) -> None:
    keys = "command=printf <%%s> %(ENV_ARGS)s '%(ENV_KEY)s' %(ENV_URL)s $PLAIN ${PLAIN}\nstartsecs=0\n"
    keys += "environment=URL=db://%(ENV_KEY)s\ndirectory=%(ENV_DIR)s\nautostart=%(ENV_ON)s\n"
    work.write("s.conf", APP + keys)
    assert "s.conf:7: [program:app] autostart: ON is not set" in refusal(work, "import", "s.conf")
    imported = work.run("import", "s.conf", env={"KEY": "hunter2", "ON": "1"})
    [warning] = imported.stderr.splitlines()
    assert "ON cannot stay a reference" in warning and "hunter2" not in imported.stdout
    running = work.up(imported.stdout, env={"ARGS": "a 'b c'", "KEY": "k,@", "DIR": "/"})
    running.prints("<a><b c><k,@><db://k,@><$PLAIN><${PLAIN}>")


def test_import_of_a_procfile_gives_the_same_plan(work: Workspace) -> None:
    work.write("Procfile", 'web: echo "$PORT" \\"\nrelease: true\n')
    work.write(".env", "KEY=hunter2\n")
    imported = work.run("import", "Procfile")
    assert imported.stderr == "" and "hunter2" not in imported.stdout
    work.write("pillion.toml", imported.stdout)
    assert checked(work, "pillion.toml") == checked(work, "Procfile")
    assert "name a Procfile" in refusal(work, "import", "pillion.toml")

    work.write(".env", "PILLION_CONSOLE=json\nSYNAPSYS_CORE_TOKEN=hunter2\n")
    imported = work.run("import", "Procfile", env={"PILLION_CONSOLE": "off"})
    assert tomllib.loads(imported.stdout)["console"] == "json"
    assert (
        ".env:2: SYNAPSYS_CORE_TOKEN" in imported.stderr
        and "hunter2" not in imported.stdout + imported.stderr
    )


@pytest.mark.parametrize(
    "line, cure",
    [
        ("autorestart = true", 'restart = "always"'),
        ("startretries = 3", "start_retries"),
        ('stdout_logfile = "x"', "stdout_file"),
        ('max_memory_restart = "1G"', "pm2's; write max_memory"),
        ("instances = 4", "replicas"),
        ('[program.x]\ncommand = "x"', "pillion import"),
        ('merge_stderr = true\nstderr_file = "x"', "keep one"),
        ("stdout_backups = 1", "add stdout_file"),
        ('type = "progressive"\nmin_uptime = "1s"', "as soon as it likes"),
        ('expand = true\ndir = "${GONE}"', "GONE is not set"),
        ('expand = true\ndir = "/${SYNAPSYS_CORE_TOKEN}"', "Pillion's own SYNAPSYS_CORE_TOKEN"),
    ],
)
def test_a_key_that_does_not_fit_pillion_toml_gets_its_cure(work: Workspace, line: str, cure: str) -> None:
    work.write("pillion.toml", WEB + line)
    assert cure in refusal(work, "check", env={"SYNAPSYS_CORE_TOKEN": "hunter2"})


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs files of two users")
def test_a_log_follows_a_users_link_only_into_that_users_folder(work: Workspace) -> None:
    for folder in ["theirs", "release"]:
        (work.dir / folder).mkdir()
        os.chown(work.dir / folder, 65534, 65534)
    for link, target in [("theirs/a.log", work.write("precious", "")), ("current", work.dir / "release")]:
        (work.dir / link).symlink_to(target)
        os.lchown(work.dir / link, 65534, 65534)
    (work.dir / "c.log").symlink_to("/dev/stdout")
    program = "[program:{0}]\ncommand=sh -c 'echo from {0}; exec sleep 600'\nstdout_logfile={1}\n"
    logs = {"a": "theirs/a.log", "b": "current/b.log", "c": "c.log"}
    work.write("s.conf", "".join(program.format(*one) for one in logs.items()))
    pillion = work.start("up", "s.conf")
    pillion.prints("a link of uid 65534 leads to a folder that is not that user's")
    until(lambda: work.read("release/b.log") == "from b\n" and "from c" in pillion.out, "the other two")
    assert work.read("precious") == ""


def test_two_paths_to_one_log_file_lose_nothing(work: Workspace) -> None:
    (work.dir / "logs").mkdir()
    (work.dir / "link").symlink_to("logs")
    program = (
        "[program:{0}]\ncommand=sh -c 'seq 100000; touch {0}.done; exec sleep 600'\nstdout_logfile={0}/x\n"
    )
    limits = "stdout_logfile_maxbytes=20KB\nstdout_logfile_backups=1000\n"
    work.write("s.conf", "".join(program.format(name) + limits for name in ["logs", "link"]))
    pillion = work.start("up", "s.conf")
    until(lambda: len(list(work.dir.glob("*.done"))) == 2, "both")
    assert pillion.stop() == 0
    assert sum(path.read_text().count("\n") for path in work.dir.glob("logs/*")) == 200000


def test_what_a_log_file_misses_at_the_exit_is_said(work: Workspace) -> None:
    os.mkfifo(work.dir / "fifo")
    unread = os.open(work.dir / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    work.write(
        "s.conf", "[program:a]\ncommand=sh -c 'seq 20000; echo $$ >pid; exec sleep 600'\nstdout_logfile=fifo"
    )
    pillion = work.start("up", "s.conf")
    work.pid_in("pid")
    assert pillion.stop() == 0 and "fifo is too slow, and misses up to" in pillion.err
    os.close(unread)


def test_a_task_is_not_run_again_when_what_it_left_fails(work: Workspace) -> None:
    work.write("task", "echo x >>starts; (until [ -e go ]; do sleep .02; done; exit 3) & echo $! >pid")
    work.write("s.conf", "[program:a]\ncommand=sh task\nstartsecs=0\n")
    work.start("up", "s.conf")
    work.process("a", pid=work.pid_in("pid"))
    work.write("go", "")
    work.process("a", state="idle")
    assert work.read("starts") == "x\n"


def test_a_shared_variable_stays_a_reference_and_nodaemon_is_expanded(work: Workspace) -> None:
    general = '[supervisord]\nenvironment=S="pre-%(ENV_S)s"\nnodaemon=%(ENV_N)s\ndirectory=/usr\n'
    work.write("s.conf", general + APP + 'environment=URL="db://%(ENV_S)s"\n')
    imported = work.run("import", "s.conf", env={"S": "hunter2", "N": "true"}).stdout
    process = tomllib.loads(imported)["process"]["app"]
    assert (process["env"]["S"], process["env"]["URL"], process["dir"]) == ("pre-${S}", "db://${S}", "none")


def test_what_each_process_inherits_counts_against_the_limit(work: Workspace) -> None:
    copies = "numprocs=1000\nprocess_name=%(process_num)d\n"
    work.write("s.conf", "[supervisord]\ndirectory=/%(here)1000000s\n" + APP + copies)
    assert "pass the limit of 256 MiB" in refusal(work, "check", "s.conf")


def test_commands_take_supervisorctls_names_and_reach_only_the_named_file(work: Workspace) -> None:
    program = "[program:{}]\ncommand=sleep 600\n"
    work.write("web.conf", program.format("w") + program.format("x") + "[group:g]\nprograms=x\n")
    work.write("queue.conf", program.format("q"))
    work.start("up", "web.conf")
    work.process("g:x", ready=True)
    for name in ["w:*", "w:w", "g:"]:
        assert work.run("signal", name, "CONT", "--file=web.conf").stdout.count("sent") == 1
    assert "write --all" in work.run("stop", "all").stderr
    assert "`pillion check`" in refusal(work, "reread")
    result = work.run("down", "--file=queue.conf")
    assert result.returncode == 1 and "web.conf" in result.stderr
    assert work.run("status", "--all", "--file=.").returncode == 0
