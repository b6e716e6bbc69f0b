"""Descendants, orphans and children that will not stop."""

import os
import shlex
import signal
import subprocess

import pytest
from support.common import PILLION, alive, children_of, proc_status, until
from support.pillion import Workspace

AS_PID_1 = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
if os.geteuid() != 0:
    AS_PID_1.append("--map-root-user")
needs_namespaces = pytest.mark.skipif(
    subprocess.run([*AS_PID_1, "true"]).returncode != 0, reason="PID namespaces are not allowed here"
)


@pytest.mark.parametrize("prefix", ["", "trap '' TERM;"])
def test_a_held_pipe_does_not_hold_the_exit(work: Workspace, prefix: str) -> None:
    script = f"{prefix} sleep 600 & echo $! >pid; printf done; exit 3"
    done = work.run("run", "--state-dir", "state", "--", "sh", "-c", script)
    assert (done.returncode, done.stdout) == (3, "done")
    assert not alive(work.pid_in("pid"))


def test_run_leaves_no_escapee(work: Workspace) -> None:
    script = "(env -i setsid sh -c 'echo $$ >pid; exec sleep 600' &); sleep 600"
    pillion = work.start("run", "--", "sh", "-c", script)
    escapee = work.pid_in("pid")
    pillion.stop()
    assert not alive(escapee)


def test_a_stop_ends_its_own_escapees_and_no_others(work: Workspace) -> None:
    work.write("escape.sh", '(setsid sh -c "echo \\$\\$ >$1; exec sleep 600" &); sleep 600')
    pillion = work.up('[process.a]\ncommand = "sh escape.sh a"\n[process.b]\ncommand = "sh escape.sh b"')
    a, b = work.pid_in("a"), work.pid_in("b")
    assert work.run("stop", "a").returncode == 0
    assert (alive(a), alive(b)) == (False, True)
    assert pillion.stop() == 0
    assert not alive(b)


def test_a_server_behind_a_wrapper_script_gets_its_signal_and_its_time(work: Workspace) -> None:
    work.write("server.sh", "trap 'sleep 0.7; echo clean; exit' TERM; echo up; while :; do sleep 0.05; done")
    pillion = work.start("run", "--", "sh", "-c", "sh server.sh; :")
    pillion.prints("up")
    pillion.stop()
    assert pillion.out == "up\nclean\n"


def test_a_deaf_child_is_killed_at_the_deadline(work: Workspace) -> None:
    pillion = work.start(
        "run", "--stop-timeout", "200ms", "--", "sh", "-c", "trap '' TERM; echo up; sleep 600"
    )
    pillion.prints("up")
    assert pillion.stop() == 137
    assert "did not stop within 200ms" in pillion.err


@pytest.mark.parametrize("bound", ["500ms", "1ms"])
def test_the_shutdown_timeout_is_a_hard_bound(work: Workspace, bound: str) -> None:
    script = "trap '' TERM; echo $$ >pid; sleep 600"
    pillion = work.start("run", "--shutdown-timeout", bound, "--", "sh", "-c", script)
    child = work.pid_in("pid")
    assert pillion.stop() == 137
    assert not alive(child)


def test_a_stopped_child_is_continued_so_that_it_can_end(work: Workspace) -> None:
    pillion = work.start(
        "run", "--", "sh", "-c", "trap 'exit 9' TERM; echo $$ >pid; kill -STOP $$; sleep 600"
    )
    child = work.pid_in("pid")
    until(lambda: proc_status(child)["State"].startswith("T"), "the child to stop itself")
    assert pillion.stop() == 9


def test_children_die_with_a_killed_pillion(work: Workspace) -> None:
    pillion = work.start("run", "--", "sh", "-c", "echo $$ >pid; exec sleep 600")
    child = work.pid_in("pid")
    pillion.kill()
    until(lambda: not alive(child), "the child to die")


def test_what_the_caller_started_before_its_exec_is_left_alone(work: Workspace) -> None:
    shell = work.spawn(["sh", "-c", f'sleep 600 & echo $! >pid; exec "{PILLION}" run -- true'])
    assert shell.wait() == 0
    assert alive(work.pid_in("pid"))
    os.kill(work.pid_in("pid"), signal.SIGKILL)


@pytest.mark.parametrize("launcher", [[], pytest.param(AS_PID_1, marks=needs_namespaces)])
def test_orphans_are_reaped_and_term_works(work: Workspace, launcher: list[str]) -> None:
    script = "for i in $(seq 200); do (true &); done; echo made; exec sleep 600"
    started = work.spawn([*launcher, PILLION, "run", "--", "sh", "-c", script])
    started.prints("made")
    pillion = children_of(started.pid)[0] if launcher else started.pid
    until(lambda: len(children_of(pillion)) == 1, "the orphans to be reaped")
    os.kill(pillion, signal.SIGTERM)
    assert started.wait() == 143


@needs_namespaces
def test_a_tree_ends_when_proc_belongs_to_another_namespace(work: Workspace) -> None:
    launcher = [word for word in AS_PID_1 if word != "--mount-proc"]
    started = work.spawn([*launcher, PILLION, "run", "--", "sh", "-c", "sleep 600 & exit 4"])
    assert started.wait() == 4


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
@pytest.mark.parametrize("command", ["up", "run"])
def test_a_child_that_changed_its_user_dies_with_a_killed_pillion(work: Workspace, command: str) -> None:
    words = ["setpriv", "--reuid=65534", "sh", "-c", "sleep 600 & echo dropped; wait"]
    work.write("Procfile", "w: " + shlex.join(words))
    pillion = work.start(command, *(words if command == "run" else []))
    pillion.prints("dropped")
    pillion.kill()
    until(lambda: not work.survivors(), "the group to die")


@pytest.mark.parametrize("args", ["up", "up --state-dir none", "run --state-dir state -- sh app.sh"])
def test_the_next_pillion_ends_a_survivor_before_it_spawns(work: Workspace, args: str) -> None:
    work.write(
        "escape.sh", "trap 'echo ended >>order; exit' TERM; echo $$ >pid; while :; do sleep 0.05; done"
    )
    work.write(
        "app.sh", "echo started >>order; (env -i setsid sh escape.sh >/dev/null 2>&1 &); exec sleep 600"
    )
    work.write("Procfile", "w: sh app.sh")
    work.write("other/Procfile", "w: echo $$ >pid; sleep 600")
    work.start("up", "other")
    first = work.start(*args.split())
    survivor, neighbour = work.pid_in("pid"), work.pid_in("other/pid")
    first.kill()
    assert alive(survivor)
    work.start(*args.split()).prints("that the last Pillion here left running")
    until(lambda: work.read("order").count("started") == 2, "the new child")
    assert work.read("order").split() == ["started", "ended", "started"]
    assert (alive(survivor), alive(neighbour)) == (False, True)


def test_a_stop_ends_an_escapee_that_wiped_its_environment(work: Workspace) -> None:
    work.write("Procfile", "w: (env -i setsid sh -c 'echo $$ >pid; exec sleep 600' &); sleep 600")
    work.start("up")
    escapee = work.pid_in("pid")
    assert work.run("stop", "w").returncode == 0
    assert not alive(escapee)


def test_run_names_the_cure_for_a_command_that_went_to_the_background(work: Workspace) -> None:
    script = "setsid sh -c 'echo $$ >pid; exec sleep 600' &"
    done = work.run("run", "--", "sh", "-c", script)
    assert done.returncode == 0 and "--daemon" in done.stderr
    assert not alive(work.pid_in("pid"))
    assert work.run("run", "--type", "progressive", "--", "sh", "-c", script).stderr == ""
    assert work.run("run", "--daemon", "--", "sh", "-c", "(sleep 0.1; exit 4) &").returncode == 4


def test_a_helper_that_ends_just_after_its_parent_is_no_daemon(work: Workspace) -> None:
    work.write("Procfile", "w: (sleep 0.1; echo tidied) &")
    pillion = work.start("up")
    assert work.process("w", state="idle", exit_code=0)["restarts"] == 0
    pillion.prints("tidied")


def test_what_a_crash_leaves_gets_the_stop_signal_though_its_stdin_is_a_pipe(work: Workspace) -> None:
    work.write("worker.sh", "trap 'echo asked; exit' TERM; touch up; while :; do sleep 0.02; done")
    script = "true | sh worker.sh & until [ -e up ]; do sleep 0.02; done; exit 1"
    assert work.run("run", "--", "sh", "-c", script).stdout == "asked\n"
