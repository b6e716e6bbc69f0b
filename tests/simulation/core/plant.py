"""Copies the sources of Core's client and what it relies on, with bugs that can be switched on by name.

Usage: plant.py SOURCE_DIRECTORY OUTPUT DEPFILE
It fails if the text that a bug replaces is not in its file exactly once.
"""

import sys
from pathlib import Path
from typing import NamedTuple

# Whole folders, since each is one object file: the linker then has no need of the real ones.
FOLDERS = ["state", "supervise", "core", "link"]


class Bug(NamedTuple):
    name: str
    promise: str  # How the referee's complaint begins.
    file: str
    old: str
    new: str  # "@" is true while the bug is switched on, and "$" is the old text.
    is_for_jobs: bool = False  # The story that compares runs with executions is to catch it.


LINES = "each line is stored or inside a counted gap"

BUGS = [
    Bug(
        "spawning a job before its start is saved",
        "no runId is executed twice",
        "supervise/reconcile.cpp",
        "&& is.is_saving",
        "$ && !@",
    ),
    Bug(
        "forgetting which runs have begun",
        "no runId is executed twice",
        "core/command_state.cpp",
        "if (has_begun(command.run)) {",
        "if (!@ && has_begun(command.run)) {",
    ),
    Bug(
        "passing over lost lines without a word",
        LINES,
        "core/outbox.cpp",
        "void Outbox::stage_gap(const Span& span, logs::LineNumber end, bool is_lost_tail) {",
        "$ if (@) { next_ = end; return; }",
    ),
    Bug(
        "acking a command on sight",
        "no ack before handling",
        "core/command_state.cpp",
        "if (!process.may_start || (failed",
        "if (@) ack_ = command.token; $",
    ),
    Bug(
        "taking a failed beat for a delivery",
        LINES,
        "core/batcher.cpp",
        "if (outcome == BeatOutcome::accepted) box->confirm();",
        "if (@) box->confirm(); $",
    ),
    Bug(
        "numbering from 1 again after a restart",
        "no sequence is used twice",
        "core/outbox.cpp",
        "if (used) {",
        "if (used && !@) {",
    ),
    Bug(
        "passing a runId through a double",
        LINES,
        "core/outbox.cpp",
        "if (this->run()) begin_span(",
        "if (@) run = RunId{static_cast<std::int64_t>(static_cast<double>(std::to_underlying(run)))}; $",
    ),
    Bug(
        "keeping the ack when Core has lost its history",
        "all converges",
        "core/command_state.cpp",
        "if (shows_lost_history(command))",
        "if (!@ && shows_lost_history(command))",
    ),
    Bug(
        "beating while a beat is in flight",
        "never two beats in flight",
        "core/client.cpp",
        "holds_up_beats || beats_.in_flight()",
        "holds_up_beats || (!@ && beats_.in_flight())",
    ),
    Bug(
        "not deferring a start while the run is ending",
        "no ack before handling",
        "supervise/reconcile.cpp",
        "bool is_ending(const Situation& is) {",
        "$ if (@ && !is.run.stopped_by) return false;",
    ),
    Bug(
        "spawning before the last child is gone",
        "at most one live child",
        "supervise/lifecycle.cpp",
        "if (state_.phase == Phase::terminating) {",
        "if (@) return gone(now); $",
    ),
    Bug(
        "not saving a stop",
        "a stop holds",
        "supervise/status.cpp",
        "if (lasts && (",
        "if (!(@ && intent.want == Want::stop) && lasts && (",
    ),
    Bug(
        "not saving a start",
        "a start holds",
        "supervise/status.cpp",
        "saved.want = intent.want;",
        "if (@ && intent.want == Want::run) return saved; $",
    ),
    Bug(
        "keeping the CLI's orders through a clean shutdown",
        "a start holds",
        "supervise/status.cpp",
        "Origin::cli && !clean_exit",
        "Origin::cli && (@ || !clean_exit)",
    ),
    Bug(
        "resuming under no runId",
        LINES,
        "core/run_binder.cpp",
        "const bool is_resumed =",
        "$ !@ &&",
    ),
    Bug(
        "putting a self-started run's lines under the last runId",
        "each line is stored under its own execution",
        "core/run_binder.cpp",
        "if (!can_request_) return outbox_",
        "if (@ && !can_request_) return; $",
    ),
    Bug(
        "asking for no runId",
        "a self-started run gets its own execution",
        "core/run_binder.cpp",
        "if (owed.size() == 1)",
        "if (!@ && owed.size() == 1)",
    ),
    Bug(
        "spawning for the start that only names a run",
        "nothing starts without an order",
        "core/agent.cpp",
        "if (use != RunBinder::Use::nothing)",
        "if (use != RunBinder::Use::nothing && !@)",
    ),
    Bug(
        "letting go of a removed process's lines",
        LINES,
        "core/agent.cpp",
        "|| outbox_.waiting() > 0",
        "|| (!@ && outbox_.waiting() > 0)",
    ),
    Bug(
        "letting go of a removed process's end",
        "Core hears of the end of a removed process",
        "core/agent.cpp",
        "|| confirmed_ != snapshot()",
        "|| (!@ && confirmed_ != snapshot())",
    ),
    Bug(
        "keeping the order of a removed process",
        "a start holds",
        "supervise/table.cpp",
        "if (unit.gate() == Gate::closed) unit.order(",
        "if (!@) $",
    ),
    Bug(
        "keeping a removed name in the checkpoint",
        "the checkpoint forgets removed names",
        "core/client.cpp",
        "agent.forget();",
        "if (!@) $",
    ),
    Bug(
        "a shim that ignores the recalled order",
        "a stop holds",
        "link/shim.cpp",
        "if (welcome.recalled)",
        "if (!@ && welcome.recalled)",
    ),
    Bug(
        "a shim that keeps no checkpoint for the next sidecar",
        LINES,
        "link/shim.cpp",
        "checkpoint_[keep.section.name] =",
        "if (!@) $",
    ),
    Bug(
        "a sidecar that does not look at its disk",
        "a stop holds",
        "link/remote_process.cpp",
        "if (sections.empty()) return false;",
        "if (@ || sections.empty()) return false;",
    ),
    Bug(
        "a shutdown that overlooks a process that has stopped",
        "every shutdown ends",
        "supervise/start_order.cpp",
        "node.dependents.empty() && !stopped_",
        "node.dependents.empty() && (@ || !stopped_)",
    ),
    Bug(
        "putting an owed run's state on the previous execution",
        "an execution has the outcome of its run",
        "core/run_binder.cpp",
        "if (saved_.owed.empty()) return saved_.outcome.value_or(",
        "if (@) return process_.status().state; $",
        is_for_jobs=True,
    ),
    Bug(
        "forgetting the owed runs over a restart",
        "each run has an execution",
        "core/run_binder.cpp",
        "if (!can_request) saved_ =",
        "if (@) saved_.owed.clear(); $",
        is_for_jobs=True,
    ),
    Bug(
        "binding the newest owed run's outcome to the oldest",
        "an execution has the outcome of its run",
        "core/run_binder.cpp",
        "const OwedRun bound = owed.front();",
        "if (@) owed.front().failed = owed.back().failed; $",
        is_for_jobs=True,
    ),
    Bug(
        "taking in an overlapping run twice",
        "no run has two executions",
        "core/run_binder.cpp",
        "saved_.imported = std::move(name);",
        "if (!@) $",
        is_for_jobs=True,
    ),
    Bug(
        "taking in an overlapping run that is still going",
        "an execution has",
        "state/overlap_folder.cpp",
        "auto lock = path == own",
        "auto lock = @ || path == own",
        is_for_jobs=True,
    ),
    Bug(
        "losing the outcome of an overlapping run",
        "an execution has the outcome of its run",
        "state/overlap_folder.cpp",
        "return Record{id, path,",
        "$ @ ? std::string() :",
        is_for_jobs=True,
    ),
    Bug(
        "taking in the newest overlapping run first",
        "executions are in the order of their runs",
        "state/overlap_folder.cpp",
        "const bool has_begun =",
        "if (@ && names_in(path_).size() == 2 && id == *names_in(path_).begin()) continue; $",
        is_for_jobs=True,
    ),
]


def planted(source: Path, name: str) -> str:
    text = (source / name).read_text()
    bugs = [bug for bug in BUGS if bug.file == name]
    for bug in bugs:
        if text.count(bug.old) != 1:
            sys.exit(f"plant.py: for {bug.name!r}, src/{name} must have this exactly once: {bug.old}")
        switch = f'::pillion::test::is_planted("{bug.name}")'
        text = text.replace(bug.old, bug.new.replace("@", switch).replace("$", bug.old))
    return f'#line 1 "{source / name}"\n{text}'


def main() -> None:
    source, output, depfile = map(Path, sys.argv[1:])
    files = [file for folder in FOLDERS for file in sorted((source / folder).glob("*.cpp"))]
    names = [str(file.relative_to(source)) for file in files]
    for bug in BUGS:
        if bug.file not in names:
            sys.exit(f"plant.py: for {bug.name!r}, there is no src/{bug.file}")

    table = "".join(
        f'    {{"{bug.name}", "{bug.promise}", {str(bug.is_for_jobs).lower()}}},\n' for bug in BUGS
    )
    head = f"const std::vector<pillion::test::Bug> pillion::test::bugs{{\n{table}}};\n"
    output.write_text(head + "".join(planted(source, name) for name in names))
    inputs = " ".join(str(file).replace(" ", "\\ ") for file in files)
    depfile.write_text(f"{output}: {inputs}\n")


if __name__ == "__main__":
    main()
