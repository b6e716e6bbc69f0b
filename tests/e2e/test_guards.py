"""`on_failure`, `max_memory`, the limits of a child, and `[defaults]`."""

import os
import signal
import sys

import pytest
from support.common import until
from support.pillion import Workspace

RECORD = (
    'echo "$PILLION_PROCESS $PILLION_REASON $PILLION_EXIT_STATUS $PILLION_RESTARTS $PILLION_GAVE_UP" >>calls'
)


def test_the_hook_gets_masked_lines_as_data_and_run_waits_for_it(work: Workspace) -> None:
    script = "seq 100; echo '$(touch run) `touch run`' $KEY; exit 3"
    flags = ["--name=a; touch run", "--env=KEY=hunter2-secret", "--mask=KEY"]
    done = work.run(
        "run", *flags, "--on-failure", f"sleep .3; cat >lines; {RECORD}", "--", "sh", "-c", script
    )
    assert done.returncode == 3 and done.stdout.endswith("hunter2-secret\n")
    assert work.read("calls") == "a; touch run exit 3 0 0\n" and not (work.dir / "run").exists()
    lines = work.read("lines").splitlines()
    assert len(lines) == 50 and lines[0] == "53" and lines[-1].startswith("[pillion] exited with status 3")
    assert lines[-2].startswith("$(touch run)") and "hunter2" not in lines[-2]


def test_a_hook_at_the_top_serves_every_process_from_the_files_folder(work: Workspace) -> None:
    work.write("alert", f"#!/bin/sh\n{RECORD}\n").chmod(0o755)
    work.write("elsewhere/file", "")
    pillion = work.up(
        """
        on_failure = "./alert"
        [process.loop]
        command = "exit 2"
        dir = "elsewhere"
        max_restarts = 3
        [process.homeless]
        command = "true"
        dir = "missing"
        restart = "never"
        [process.own]
        command = "false"
        restart = "never"
        on_failure = "echo no route to the pager >&2; exit 7"
        """
    )
    pillion.prints("own: its on_failure failed: exited with status 7: no route to the pager")
    until(lambda: "loop exit 2 3 1" in work.read("calls"), "the call for giving up")
    calls = sorted(work.read("calls").splitlines())
    assert calls == ["homeless spawn 125 0 0", "loop exit 2 0 0", "loop exit 2 3 1"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_pillion_calls_no_hook(work: Workspace, number: int) -> None:
    pillion = work.start("run", "--on-failure", RECORD, "--", "sh", "-c", "echo up; exec sleep 100")
    pillion.prints("up")
    pillion.signal(number)
    assert pillion.wait() == 128 + number and work.read("calls") == ""


def test_a_shutdown_waits_only_briefly_for_a_hook(work: Workspace) -> None:
    pillion = work.start("run", "--on-failure", "echo $$ >hook; exec sleep 100", "--", "false")
    work.pid_in("hook")
    pillion.signal(signal.SIGTERM)
    assert pillion.wait(20) == 1 and "its on_failure was cut short" in pillion.err
    until(lambda: not work.survivors(), "the hook to be ended")


def test_max_memory_counts_the_tree_but_shared_pages_once_and_no_file_cache(work: Workspace) -> None:
    work.write("big", b"x" * 2**26)
    program = """if True:
        import mmap, os, time
        mapped = mmap.mmap(os.open("big", os.O_RDONLY), 0, prot=mmap.PROT_READ)
        mapped.find(b"y")
        shared = b"x" * 2**25
        os.fork(), os.fork()
        time.sleep(4.5)
        os.write(1, b"fitted\\n")
        own = b"y" * 2**24
        time.sleep(100)
        """
    flags = ["--type=progressive", "--max-memory=64M", "--on-failure", RECORD, "--name=job"]
    done = work.run("run", *flags, "--", sys.executable, "-S", "-c", program)
    assert done.stdout == "fitted\n" * 4 and "its max_memory is 64.0 MiB; stopping it" in done.stderr
    assert done.returncode == 143 and work.read("calls") == "job memory 143 0 0\n"


def test_umask_nice_and_limits_are_set_before_the_user_changes(work: Workspace) -> None:
    flags = ["--umask=027", "--nice=19", "--limits=nofile=100:200,core=0", "--limits=stack=4M,cpu=10m"]
    user = ["--user=nobody", "--dir=/"] if os.geteuid() == 0 else []
    script = "umask; nice; ulimit -Sn; ulimit -Hn; ulimit -Hc; ulimit -s; ulimit -t"
    done = work.run("run", *flags, *user, "--", "sh", "-c", script)
    assert done.stdout.split() == ["0027", "19", "100", "200", "0", "4096", "600"]
    refused = work.run("run", "--limits=nofile=unlimited", "--", "echo", "ran")
    assert (refused.returncode, refused.stdout) == (125, "")
    assert "cannot set the limit nofile for echo: Operation not permitted" in refused.stderr


def test_defaults_serve_each_process_that_they_suit(work: Workspace) -> None:
    pillion = work.up(
        """
        [defaults]
        command = "echo $A $B $(ulimit -n) $(ulimit -c); exec sleep 100"
        env = { A = "a", B = "b" }
        limits = { nofile = 100, core = 0 }
        after = ["first"]
        restart = "always"
        max_restarts = 5
        timezone = "Asia/Tokyo"
        live.interval = "1s"
        ready = "true"
        [process.first]
        [process.second]
        env = { B = "own" }
        limits = { nofile = 200 }
        ready = { exec = "true" }
        [process.nightly]
        schedule = "0 0 29 2 *"
        """
    )
    pillion.prints("a b 100 0")
    pillion.prints("a own 200 0")
    assert work.process("nightly")["schedule"]["next"].endswith("-02-29T00:00:00+09:00")
    work.write("pillion.toml", work.read("pillion.toml").replace("= 5", '= "many"'))
    (problem,) = work.run("check").stderr.splitlines()
    assert "pillion.toml:8: defaults.max_restarts" in problem
