#include "control/commands.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "control/report.hpp"
#include "os/signals.hpp"

namespace pillion::control {
namespace {

using supervise::Origin;
using supervise::Process;
using supervise::State;
using supervise::Want;

}  // namespace

Commands::Commands(Scheduler& scheduler, Supervisor& supervisor)
    : scheduler_(scheduler),
      supervisor_(supervisor),
      checker_(scheduler, [this] { run_checks(); }),
      subscription_(supervisor.workload.changed.subscribe([this] {
        if (!waits_.empty()) checker_.soon();
      })) {}

void Commands::start(const Target& target, const Answer& answer) {
  if (target.copy != 0) return start_copy(target, answer);
  Process& process = target.process;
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

Commands::Answer Commands::at_end_of(const Target& target, const Answer& answer) {
  return [this, name = target.process.spec().name, answer](const Result<std::string>& started) {
    const Process* found = supervisor_.find(name);
    // A start that is slow, or that its restart policy will try again, is still under way.
    if (!found || found->status().state != State::running || is_stranded(*found)) return answer(started);
    const auto check = [this, name](const Process* job) {
      return job && !is_over(job->status().state) ? std::nullopt : outcome_of_start(job, name);
    };
    await(name, check, answer, false);
  };
}

void Commands::stop(const Target& target, const Answer& answer) {
  if (target.copy != 0) return stop_copy(target, answer);
  Process& process = target.process;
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
  const std::string remark =
      process.schedule() ? "; its schedule goes on, next at " + printable(process.schedule()->next) : "";
  process.order(Want::stop, Origin::cli);
  await(name, check,
        [answer, remark](const Result<std::string>& result) { answer(result ? *result + remark : result); });
}

void Commands::restart(const Target& target, const Answer& answer) {
  Process& process = target.process;
  const supervise::Status& status = process.status();
  const auto is_stopped = [&](const auto* one) { return one->copy == target.copy && one->stopped; };
  if (status.state != State::running || status.run.stage == supervise::Run::Stage::waiting ||
      std::ranges::any_of(process.copies(), is_stopped))
    return start(target, answer);
  if (supervisor_.shutting_down()) return answer(fail("Pillion is shutting down"));
  resume_pinboard(process);
  const auto check = [this, name = process.spec().name, copy = target.copy, run = status.run.number,
                      generation = status.intent.generation + 1](const Process* found) -> Outcome {
    if (found && found->status().run.number == run) {
      const auto restarted = outcome_of_restart(*found, generation);
      if (!restarted) return std::nullopt;
      if (!*restarted) return std::unexpected(restarted->error());
    }
    return copy == 0 ? outcome_of_start(found, name) : outcome_of_start(found, name, copy, copy);
  };
  await(process.spec().name, check, answer);
  process.restart("pillion restart", target.copy);
}

void Commands::resume_pinboard(const Process& process) const {
  if (supervisor_.pinboard) supervisor_.pinboard->resume(process);
}

void Commands::signal(const Target& target, int number, const Answer& answer) {
  using enum supervise::Phase;
  std::string name = target.process.spec().name;
  supervise::Phase phase = target.process.status().phase;
  if (target.copy != 0) {
    name += format(".{}", target.copy);
    phase = idle;
    for (const supervise::ReplicaStatus* one : target.process.copies()) {
      if (one->copy == target.copy && phase != alive) phase = one->phase;
    }
  }
  if (phase != alive && phase != draining && phase != terminating)
    return answer(fail("{} has no child to signal: it is {}", name, name_of(phase)));
  target.process.signal(number, target.copy);
  answer(format("sent {} to {}", os::signal_name(number), name));
}

void Commands::reload(const Answer& answer) {
  supervisor_.reload([this, answer, began = scheduler_.now()](const Result<Reloaded>& reloaded) {
    if (!reloaded) return answer(std::unexpected(reloaded.error()));
    await("", [=, this](const Process*) { return outcome_of_reload(*reloaded, began); }, answer);
  });
}

void Commands::drain(const Answer& answer) const {
  pinboard::Client* pinboard = supervisor_.pinboard;
  if (!pinboard)
    return answer(fail("there is nothing to drain: this Pillion has no Pinboard URL, or no namespaces"));
  pinboard->drain([answer] { answer("drained: Pinboard places no new id here until `pillion start NAME`"); });
}

void Commands::await(const std::string& name, Check check, Answer answer, bool has_deadline) {
  // Time for each old child to drain and be killed, and then for the new one.
  Duration longest{};
  for (const Process* process : supervisor_.processes()) {
    const config::Process& spec = process->latest_spec();
    const Duration each =
        (2 * supervisor_.config.drain_timeout) + process->spec().stop_timeout + (2 * spec.start_timeout);
    longest = std::max(longest, std::min<Duration>(each, 24h) * std::max(process->status().copies, 1U));
  }
  const Instant deadline = scheduler_.now() + longest;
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
