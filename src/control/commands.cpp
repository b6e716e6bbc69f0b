#include "control/commands.hpp"

#include <algorithm>
#include <utility>

#include "control/report.hpp"
#include "os/signals.hpp"
#include "supervise/start_order.hpp"

namespace pillion::control {
namespace {

using supervise::Origin;
using supervise::Phase;
using supervise::State;
using Verdict = std::optional<Result<std::string>>;

std::unexpected<Error> removed(const std::string& name) { return fail("{} was removed by a reload", name); }

/// It waits for a process that will not get there by itself.
bool is_stranded(const Supervisor& supervisor, const supervise::Process& process) {
  return std::ranges::any_of(process.spec().after, [&](const std::string& name) {
    const supervise::Process* earlier = supervisor.find(name);
    return earlier && is_over(earlier->status().state) && !supervise::obstacle_of(earlier).empty();
  });
}

Duration settle_time_of(const config::Process& spec) {
  const bool is_unprobed =
      spec.type == config::ProcessType::endless && !spec.ready && spec.namespaces.empty();
  return is_unprobed ? Commands::unprobed_settle_time : Commands::settle_time;
}

}  // namespace

Commands::Commands(Scheduler& scheduler, Supervisor& supervisor, Observers& changed)
    : scheduler_(scheduler),
      supervisor_(supervisor),
      checker_(scheduler, [this] { run_checks(); }),
      subscription_(changed.subscribe([this] {
        if (!waits_.empty()) checker_.soon();
      })) {}

void Commands::start(supervise::Process& process, const Answer& answer) {
  if (process.status().state != State::stopping) return start_now(process, answer);
  const std::string name = process.spec().name;
  await(
      [this, name, stops = stops_[name]]() -> Verdict {
        const supervise::Process* found = supervisor_.find(name);
        if (!found) return removed(name);
        if (stops_[name] != stops) return fail("{} was told to stop again before it could start", name);
        return found->status().state == State::stopping ? Verdict() : "";
      },
      [this, name, answer](const Result<std::string>& stopped) {
        stopped ? start_now(*supervisor_.find(name), answer) : answer(stopped);
      });
}

void Commands::run_to_end(supervise::Process& process, const Answer& answer) {
  start(process, [this, name = process.spec().name, answer](const Result<std::string>& started) {
    const supervise::Process* found = supervisor_.find(name);
    // A start that is slow, or that its restart policy will try again, is still under way.
    if (!found || found->status().state != State::running || is_stranded(supervisor_, *found))
      return answer(started);
    await(
        [this, name]() -> Verdict {
          const supervise::Process* job = supervisor_.find(name);
          if (!job) return removed(name);
          return is_over(job->status().state) ? verdict(*job, 0) : std::nullopt;
        },
        answer);
  });
}

void Commands::start_now(supervise::Process& process, const Answer& answer) {
  if (supervisor_.pinboard() && !process.spec().namespaces.empty() && !supervisor_.shutting_down()) {
    supervisor_.pinboard()->resume();
  }
  const supervise::Status& status = process.status();
  const std::uint64_t old_child = status.child - (status.phase == Phase::alive && status.child > 0 ? 1 : 0);
  process.start(Origin::cli, [this, name = process.spec().name, old_child, answer](const Result<>& started) {
    if (!started) return answer(fail("{} was not started: {}", name, started.error().message));
    await_up(name, old_child, answer);
  });
}

void Commands::stop(supervise::Process& process, const Answer& answer) {
  const std::string name = process.spec().name;
  ++stops_[name];
  const bool was_over = is_over(process.status().state);
  process.stop(Origin::cli);
  if (was_over) return answer(format("{} was not running", name));
  await(
      [this, name, run = process.status().run]() -> Verdict {
        const supervise::Process* found = supervisor_.find(name);
        if (!found || found->status().run != run) return name + " stopped";
        const supervise::Status& status = found->status();
        if (!is_over(status.state)) return std::nullopt;
        if (status.pid) return fail("{} {}", name, status.detail);
        return name +
               (status.state == State::failed ? " stopped, but not cleanly: " + status.detail : " stopped");
      },
      answer);
}

void Commands::restart(supervise::Process& process, const Answer& answer) {
  if (process.status().state != State::running) return start(process, answer);
  if (supervisor_.shutting_down()) return answer(fail("Pillion is shutting down"));
  if (supervisor_.pinboard() && !process.spec().namespaces.empty()) supervisor_.pinboard()->resume();
  const std::uint64_t old_child = process.status().child;
  process.restart("pillion restart");
  await_up(process.spec().name, old_child, answer);
}

void Commands::signal(supervise::Process& process, int number, const Answer& answer) {
  const std::string& name = process.spec().name;
  const Phase phase = process.status().phase;
  if (phase != Phase::alive && phase != Phase::draining && phase != Phase::terminating) {
    return answer(fail("{} has no child to signal: it is {}", name, name_of(phase)));
  }
  process.signal(number);
  answer(format("sent {} to {}", os::signal_name(number), name));
}

void Commands::reload(const Answer& answer) {
  supervisor_.reload([this, answer](const Result<Reloaded>& reloaded) {
    if (!reloaded) return answer(std::unexpected(reloaded.error()));
    await([this, reloaded = *reloaded] { return reload_verdict(reloaded); }, answer);
  });
}

Verdict Commands::reload_verdict(const Reloaded& reloaded) {
  const auto exists = [this](const std::string& name) { return supervisor_.find(name) != nullptr; };
  if (!supervisor_.shutting_down() && std::ranges::any_of(reloaded.removed, exists)) return std::nullopt;
  std::string failures;
  bool waits = false;
  for (const auto* names : {&reloaded.added, &reloaded.changed}) {
    for (const std::string& name : *names) {
      const supervise::Process* process = supervisor_.find(name);
      if (!process) continue;
      const supervise::Status& status = process->status();
      waits = waits || status.state == State::stopping;
      if (status.stopped_by || status.phase == Phase::idle) continue;
      const Verdict result = verdict(*process, 0);
      waits = waits || !result;
      if (result && !*result) failures += '\n' + result->error().message;
    }
  }
  // One that keeps crashing has a verdict only between its children, so the others are not waited for.
  if (!failures.empty()) return fail("reloaded: {}{}", describe(reloaded), failures);
  return waits ? Verdict() : "reloaded: " + describe(reloaded);
}

void Commands::drain(const Answer& answer) {
  pinboard::Client* pinboard = supervisor_.pinboard();
  if (!pinboard) return answer(fail("there is nothing to drain: this Pillion has no Pinboard URL"));
  pinboard->drain([answer] { answer("drained: Pinboard places no new id here until `pillion start NAME`"); });
}

void Commands::await_up(const std::string& name, std::uint64_t old_child, const Answer& answer) {
  await(
      [this, name, old_child]() -> Verdict {
        const supervise::Process* process = supervisor_.find(name);
        return process ? verdict(*process, old_child) : removed(name);
      },
      answer);
}

Verdict Commands::verdict(const supervise::Process& process, std::uint64_t old_child) {
  const std::string& name = process.spec().name;
  const supervise::Status& status = process.status();
  const Instant now = scheduler_.now();
  if (status.stopped_by) return fail("{} was stopped again, by {}", name, name_of(*status.stopped_by));
  switch (status.phase) {
    case Phase::idle: return format("{} {}", name, status.detail);
    case Phase::failed: return fail("{} failed: {}", name, status.detail);
    case Phase::backoff:
      if (status.retry_at && *status.retry_at <= now) return std::nullopt;
      return fail("{} keeps failing: {}; see `pillion logs {}`", name, status.detail, name);
    case Phase::draining:
    case Phase::terminating: return std::nullopt;
    case Phase::waiting:
      if (is_stranded(supervisor_, process)) return fail("{} is {}", name, status.detail);
      break;
    case Phase::alive:
      if (status.child == old_child) return std::nullopt;
      if (!status.ready) break;
      if (now >= status.since + settle_time_of(process.spec())) return name + " is running";
      check_again_by(status.since + settle_time_of(process.spec()));
      return std::nullopt;
  }
  if (now >= status.since + ready_patience) {
    return fail("{} is still not ready after {}, and is left to it; see `pillion status`", name,
                format_duration(now - status.since));
  }
  check_again_by(status.since + ready_patience);
  return std::nullopt;
}

void Commands::await(Check check, Answer answer) {
  waits_.push_back({std::move(check), std::move(answer)});
  checker_.soon();
}

void Commands::run_checks() {
  next_check_.reset();
  for (auto wait = waits_.begin(); wait != waits_.end();) {
    const Verdict result = wait->check();
    if (result) wait->answer(*result);
    wait = result ? waits_.erase(wait) : std::next(wait);
  }
  if (!checker_.pending()) checker_.at(next_check_);
}

void Commands::check_again_by(Instant when) { next_check_ = std::min(next_check_.value_or(when), when); }

}  // namespace pillion::control
