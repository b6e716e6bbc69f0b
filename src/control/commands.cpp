#include "control/commands.hpp"

#include <algorithm>

#include "control/report.hpp"
#include "os/signals.hpp"

namespace pillion::control {
namespace {

using supervise::Origin;
using supervise::Phase;
using supervise::Process;
using supervise::State;
using supervise::Want;

/// It waits for a process that will not get there by itself.
bool is_stranded(const Supervisor& supervisor, const Process& process) {
  return std::ranges::any_of(process.latest_spec().after, [&](const std::string& name) {
    const Process* earlier = supervisor.find(name);
    return earlier && is_over(earlier->status().state) && !earlier->status().awaits_start() &&
           !supervise::obstacle_of(earlier).empty();
  });
}

Duration settle_time_of(const config::Process& spec) {
  const bool is_unprobed = !spec.is_job() && !spec.ready && spec.namespaces.empty();
  return is_unprobed ? Commands::unprobed_settle_time : Commands::settle_time;
}

}  // namespace

Commands::Commands(Scheduler& scheduler, Supervisor& supervisor)
    : scheduler_(scheduler),
      supervisor_(supervisor),
      checker_(scheduler, [this] { run_checks(); }),
      subscription_(supervisor.workload.changed.subscribe([this] {
        if (!waits_.empty()) checker_.soon();
      })) {}

void Commands::start(Process& process, const Answer& answer) {
  const std::string name = process.spec().name;
  if (supervisor_.workload.is_being_removed(name)) return answer(fail("{} was removed by a reload", name));
  if (const Result<> allowed = process.may_start(); !allowed)
    return answer(fail("{} was not started: {}", name, allowed.error().message));
  resume_pinboard(process);
  const std::uint64_t serial = process.status().intent.serial + 1;
  process.order(Want::run, Origin::cli);

  const auto check = [this, name, serial](const Process* found) -> Outcome {
    if (!found || found->status().awaits_start()) return outcome_of_start(found, name);
    const supervise::Status& status = found->status();
    if (status.run.serial < serial && status.intent.want == Want::stop)
      return fail("{} was told to stop again before it could start", name);
    if (status.run.serial < serial)
      return fail("{} was not started: Pillion is shutting down, or has removed it", name);
    if (status.failed_to_spawn()) return fail("{} was not started: {}", name, status.detail);
    return outcome_of_start(found, name);
  };
  await(name, check, answer);
}

void Commands::run_to_end(Process& process, const Answer& answer) {
  start(process, [this, name = process.spec().name, answer](const Result<std::string>& started) {
    const Process* found = supervisor_.find(name);
    // A start that is slow, or that its restart policy will try again, is still under way.
    if (!found || found->status().state != State::running || is_stranded(supervisor_, *found))
      return answer(started);
    const auto check = [this, name](const Process* job) {
      return job && !is_over(job->status().state) ? std::nullopt : outcome_of_start(job, name);
    };
    await(name, check, answer, false);
  });
}

void Commands::stop(Process& process, const Answer& answer) {
  const std::string name = process.spec().name;
  const auto check = [name, was_over = is_over(process.status().state),
                      run = process.status().run.number](const Process* found) -> Outcome {
    if (found && found->is_out_of_reach())
      return fail("{} may still be running: its shim does not answer, and is told to stop when it does",
                  name);
    if (was_over) return name + " was not running";
    if (!found || found->status().run.number != run) return name + " stopped";
    const supervise::Status& status = found->status();
    if (!is_over(status.state)) return std::nullopt;
    if (status.pid) return fail("{} {}", name, status.detail);
    return name +
           (status.state == State::failed ? " stopped, but not cleanly: " + status.detail : " stopped");
  };
  process.order(Want::stop, Origin::cli);
  await(name, check, answer);
}

void Commands::restart(Process& process, const Answer& answer) {
  if (process.status().state != State::running) return start(process, answer);
  if (supervisor_.shutting_down()) return answer(fail("Pillion is shutting down"));
  resume_pinboard(process);
  const std::string name = process.spec().name;
  const std::uint64_t old_child = process.status().child;
  process.restart("pillion restart");
  await(name, [=, this](const Process* found) { return outcome_of_start(found, name, old_child); }, answer);
}

void Commands::resume_pinboard(const Process& process) const {
  if (supervisor_.pinboard && !process.spec().namespaces.empty()) supervisor_.pinboard->resume();
}

void Commands::signal(Process& process, int number, const Answer& answer) {
  const std::string& name = process.spec().name;
  const Phase phase = process.status().phase;
  if (phase != Phase::alive && phase != Phase::draining && phase != Phase::terminating)
    return answer(fail("{} has no child to signal: it is {}", name, name_of(phase)));
  process.signal(number);
  answer(format("sent {} to {}", os::signal_name(number), name));
}

void Commands::reload(const Answer& answer) {
  supervisor_.reload([this, answer, began = scheduler_.now()](const Result<Reloaded>& reloaded) {
    if (!reloaded) return answer(std::unexpected(reloaded.error()));
    await("", [=, this](const Process*) { return outcome_of_reload(*reloaded, began); }, answer);
  });
}

Commands::Outcome Commands::outcome_of_reload(const Reloaded& reloaded, Instant began) {
  const auto lingers = [this](const std::string& name) {
    return supervisor_.workload.is_being_removed(name);
  };
  if (!supervisor_.shutting_down() && std::ranges::any_of(reloaded.removed, lingers)) return std::nullopt;

  std::string failures;
  bool waits = false;
  for (const auto* names : {&reloaded.added, &reloaded.changed}) {
    for (const std::string& name : *names) {
      const Process* process = supervisor_.find(name);
      if (!process) continue;
      const supervise::Status& status = process->status();
      const bool is_put_off =
          supervisor_.workload.awaits_restart(name) && !is_stranded(supervisor_, *process);
      waits = waits || is_put_off || status.state == State::stopping;
      const bool rests = status.run.stopped_by || status.intent.want == Want::stop || status.run.number == 0;
      const bool failed_before = status.phase == Phase::failed && status.since < began;
      if (!status.awaits_start() && (rests || failed_before || status.phase == Phase::idle)) continue;
      const Outcome outcome = outcome_of_start(process, name);
      waits = waits || !outcome;
      if (outcome && !*outcome) failures += '\n' + outcome->error().message;
    }
  }
  // One that keeps crashing has an outcome only between its children, so the others are not waited for.
  if (!failures.empty()) return fail("reloaded: {}{}", describe(reloaded), failures);
  return waits ? Outcome() : "reloaded: " + describe(reloaded);
}

void Commands::drain(const Answer& answer) const {
  pinboard::Client* pinboard = supervisor_.pinboard;
  if (!pinboard)
    return answer(fail("there is nothing to drain: this Pillion has no Pinboard URL, or no namespaces"));
  pinboard->drain([answer] { answer("drained: Pinboard places no new id here until `pillion start NAME`"); });
}

Commands::Outcome Commands::outcome_of_start(const Process* process, const std::string& name,
                                             std::uint64_t old_child) {
  if (!process) return fail("{} was removed by a reload", name);
  const supervise::Status& status = process->status();
  const Instant now = scheduler_.now();
  if (status.awaits_start()) return std::nullopt;
  if (status.run.stopped_by == Origin::pillion)
    return fail("{} was stopped by a reload or the shutdown", name);
  if (status.run.stopped_by)
    return fail("{} was stopped again, by {}", name, name_of(*status.run.stopped_by));
  switch (status.phase) {
    case Phase::idle: return format("{} {}", name, status.detail);
    case Phase::failed: return fail("{} failed: {}", name, status.detail);
    case Phase::backoff:
      return fail("{} keeps failing: {}; see `pillion logs {}`", name, status.detail, name);
    case Phase::draining:
    case Phase::terminating: return std::nullopt;
    case Phase::waiting:
      if (is_stranded(supervisor_, *process)) return fail("{} is {}", name, status.detail);
      break;
    case Phase::alive:
      if (status.child == old_child) return std::nullopt;
      if (!status.ready) break;
      if (now >= status.since + settle_time_of(process->spec())) return name + " is running";
      check_again_by(status.since + settle_time_of(process->spec()));
      return std::nullopt;
  }
  if (now >= status.since + ready_timeout) {
    return fail("{} is still not ready after {}, and is left to it; see `pillion status`", name,
                format_duration(now - status.since));
  }
  check_again_by(status.since + ready_timeout);
  return std::nullopt;
}

void Commands::await(const std::string& name, Check check, Answer answer, bool has_deadline) {
  // Time for any old child to drain and be killed, and then for the new one.
  Duration longest_stop{};
  for (const Process* process : supervisor_.processes())
    longest_stop = std::max(longest_stop, process->spec().stop_timeout);
  const Duration drain = supervisor_.config.pinboard ? supervisor_.config.pinboard->drain_timeout : 0s;
  const Instant deadline = scheduler_.now() + drain + longest_stop + (2 * ready_timeout);
  waits_.push_back(
      {name, std::move(check), std::move(answer), has_deadline ? std::optional(deadline) : std::nullopt});
  checker_.soon();
}

Commands::Outcome Commands::outcome_of(Wait& wait) {
  Process* process = supervisor_.find(wait.name);
  const bool is_saving = process != nullptr && process->checkpoint().is_saving();
  if (is_saving) wait.on_saved = process->checkpoint().settled.subscribe([this] { checker_.soon(); });
  if (Outcome outcome = is_saving ? std::nullopt : wait.check(process)) {
    if (*outcome && process && wait.on_saved && !process->checkpoint().outcome())
      **outcome += "; a crash would undo that, as it is not saved yet: " +
                   process->checkpoint().outcome().error().message;
    return outcome;
  }
  if (wait.deadline && scheduler_.now() >= *wait.deadline)
    return fail("the command has not had its effect in time, and is left to it; see `pillion status`");
  if (wait.deadline) check_again_by(*wait.deadline);
  return std::nullopt;
}

void Commands::run_checks() {
  next_check_.reset();
  for (auto wait = waits_.begin(); wait != waits_.end();) {
    const Outcome outcome = outcome_of(*wait);
    if (outcome) wait->answer(*outcome);
    wait = outcome ? waits_.erase(wait) : std::next(wait);
  }
  if (!checker_.pending()) checker_.at(next_check_);
}

void Commands::check_again_by(Instant when) { next_check_ = std::min(next_check_.value_or(when), when); }

}  // namespace pillion::control
