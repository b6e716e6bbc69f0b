#include "supervise/lifecycle.hpp"

#include <algorithm>
#include <utility>

#include "base/backoff.hpp"
#include "base/exit_code.hpp"
#include "base/shortage.hpp"
#include "base/text.hpp"
#include "os/signals.hpp"

namespace pillion::supervise {
namespace {

State state_in(Phase phase, bool stop_follows) {
  switch (phase) {
    case Phase::idle: return State::idle;
    case Phase::failed: return State::failed;
    case Phase::waiting:
    case Phase::alive:
    case Phase::backoff: return State::running;
    case Phase::draining:
    case Phase::terminating: return stop_follows ? State::stopping : State::running;
  }
  std::unreachable();
}

int exit_code_for(const Error& spawn_error) {
  if (spawn_error.code == 0) return exit_code::own_failure;
  return spawn_error.code == ENOENT ? exit_code::not_found : exit_code::not_executable;
}

}  // namespace

Lifecycle::Lifecycle(const config::Process& spec, Instant now) : spec_(spec), status_{.since = now} {}

std::vector<Lifecycle::Effect> Lifecycle::take_effects() { return std::exchange(effects_, {}); }

Result<> Lifecycle::start(const Moment& at, Origin origin) {
  if (frozen_) return fail("Pillion is shutting down");
  if (status_.state == State::running) return {};
  if (status_.pid) return fail("it is still stopping");
  status_.started_by = origin;
  automatic_restarts_ = 0;
  quick_failures_ = 0;
  status_.crashes = 0;
  begin_run(at);
  return {};
}

void Lifecycle::begin_run(const Moment& at) {
  ++status_.run;
  status_.first_line = at.next_line;
  status_.stopped_by.reset();
  then_ = Then::restart_policy;
  first_spawn_ = true;
  spawn_unless_blocked(at);
}

void Lifecycle::spawn_unless_blocked(const Moment& at) {
  if (status_.phase != Phase::waiting) enter(at, Phase::waiting);
  status_.detail = blocker_;
  if (blocker_.empty() && !frozen_) effects_.emplace_back(Spawn{});
}

void Lifecycle::stop(const Moment& at, Origin origin, Duration drain) {
  // A start that failed to spawn may be tried again, by Pillion or for Core, so a stop is news then too.
  if (is_over(status_.state) && !status_.retry_at && !first_spawn_) return;
  status_.note_stop(origin);
  then_ = Then::stop;
  switch (status_.phase) {
    case Phase::idle:
    case Phase::failed: return enter(at, status_.phase);  // Withdraws the retry.
    case Phase::waiting:
    case Phase::backoff:
      note(Tone::plain, "stopped while no child was running");
      return enter(at, Phase::idle);
    case Phase::alive: return wind_down(at, drain);
    case Phase::draining:
    case Phase::terminating: status_.state = State::stopping; return;
  }
}

void Lifecycle::restart(const Moment& at, std::string_view reason, Duration drain) {
  if (status_.state != State::running || frozen_ || status_.phase == Phase::waiting) return;
  if (then_ != Then::restart) note(Tone::plain, format("restarting: {}", reason));
  if (status_.phase == Phase::backoff) {
    effects_.emplace_back(Spawn{});
    return;
  }
  then_ = Then::restart;
  if (status_.phase == Phase::alive) wind_down(at, drain);
}

void Lifecycle::kill(const Moment& at, std::string_view reason) {
  if (!status_.pid || step_ == Step::killed) return;
  if (step_ != Step::watching_leftovers && step_ != Step::clearing_leftovers) {
    if (then_ == Then::restart_policy) then_ = Then::restart;
    blame(Fault::forced);
    note(Tone::trouble, format("killing it: {}", reason));
  }
  force(at);
}

void Lifecycle::drained(const Moment& at) {
  if (status_.phase == Phase::draining) ask_to_end(at);
}

void Lifecycle::wait_for(const Moment& at, std::string blocker) {
  blocker_ = std::move(blocker);
  if (status_.phase == Phase::waiting && !deadline_) spawn_unless_blocked(at);
}

void Lifecycle::freeze() {
  frozen_ = true;
  if (!status_.retry_at) return;
  status_.retry_at.reset();
  deadline_.reset();
}

void Lifecycle::tick(const Moment& at) {
  if (!deadline_ || at.now < *deadline_) return;
  deadline_.reset();
  switch (status_.phase) {
    case Phase::idle: return;
    case Phase::waiting:
      if (!frozen_) effects_.emplace_back(Spawn{});
      return;
    case Phase::failed: return begin_run(at);
    case Phase::backoff: effects_.emplace_back(Spawn{}); return;
    case Phase::alive:
      blame(Fault::timeout);
      note(Tone::trouble, format("timed out after {}; stopping it", format_duration(at.now - status_.since)));
      return ask_to_end(at);
    case Phase::draining: return ask_to_end(at);
    case Phase::terminating: return escalate(at);
  }
}

void Lifecycle::spawned(const Moment& at, os::Pid pid, std::uint16_t port, bool ready) {
  if (!std::exchange(first_spawn_, false)) ++status_.restarts;
  ++status_.child;
  status_.pid = pid;
  status_.port = port;
  status_.since = at.now;
  status_.detail.clear();
  spawn_error_.clear();
  shortages_ = 0;
  then_ = Then::restart_policy;
  fault_ = Fault::none;
  step_ = Step::none;
  asked_ = false;
  told_unready_ = false;
  exit_.reset();
  enter(at, Phase::alive, spec_.timeout);
  status_.ready = ready;
}

void Lifecycle::loaded(const Result<>& outcome, bool ready) {
  if (!outcome) note(Tone::trouble, outcome.error().message);
  if (status_.phase != Phase::alive) return;
  status_.detail.clear();
  status_.ready = outcome && ready;
}

void Lifecycle::spawn_failed(const Moment& at, const Error& error) {
  if (is_shortage(error.code)) {
    const Instant since = status_.phase == Phase::waiting ? status_.since : at.now;
    enter(at, Phase::waiting, backoff_delay(20ms, 1s, shortages_++, at.chance));
    status_.since = since;
    status_.detail = error.message;
    return;
  }
  if (std::exchange(spawn_error_, error.message) != error.message) note(Tone::trouble, error.message);
  status_.detail = error.message;
  status_.exit_code = exit_code_for(error);
  status_.exit_signal = 0;
  ++status_.crashes;
  then_ = Then::restart_policy;
  fault_ = Fault::none;
  quick_failures_ = std::max(quick_failures_, 1U);  // Trying again at once would only fail again.
  if (!first_spawn_) return apply_policy(at, false);

  // Core and the CLI hear of the failure and decide for themselves; Pillion retries only its own starts.
  if (status_.started_by != Origin::pillion || !may_restart(false)) return enter(at, Phase::failed);
  enter(at, Phase::failed, next_backoff(at));
  status_.retry_at = deadline_;
}

void Lifecycle::readiness(const Moment& at, const Result<>& verdict) {
  if (status_.phase != Phase::alive) return;
  const bool was_ready = std::exchange(status_.ready, verdict.has_value());
  status_.detail = verdict ? "" : "its ready probe fails: " + verdict.error().message;
  if (verdict) {
    told_unready_ = false;
  } else if ((was_ready || at.now - status_.since >= slow_start) && !std::exchange(told_unready_, true)) {
    note(was_ready ? Tone::trouble : Tone::failure, status_.detail);
  }
}

void Lifecycle::unhealthy(const Moment& at, std::string_view reason) {
  if (status_.phase != Phase::alive) return;
  blame(Fault::unhealthy);
  note(Tone::trouble, format("its liveness probe failed ({}); stopping it", reason));
  ask_to_end(at);
}

void Lifecycle::stop_hook_failed(std::string_view reason) {
  if (step_ != Step::asked || exit_) return;
  note(Tone::trouble,
       format("its stop hook failed ({}); sending {}", reason, os::signal_name(spec_.stop_signal)));
  effects_.emplace_back(Terminate{});
}

void Lifecycle::exited(const Moment& at, os::ExitStatus exit) {
  exit_ = exit;
  lived_ = at.now - status_.since;
  if (is_over(status_.state)) return;
  status_.exit_code = exit.code;
  status_.exit_signal = exit.signal;
  if (status_.phase == Phase::terminating) {
    effects_.emplace_back(Terminate{});
  } else if (status_.phase == Phase::alive && exit.code == 0 && spec_.type == config::ProcessType::endless) {
    step_ = Step::watching_leftovers;
    enter(at, Phase::terminating, detach_time);
  } else {
    clear_leftovers(at);
  }
}

void Lifecycle::gone(const Moment& at) {
  status_.pid.reset();
  if (is_over(status_.state)) return;  // The stop had given up on it.

  const os::ExitStatus exit = exit_.value_or(os::ExitStatus::killed_by(SIGKILL));
  status_.exit_code = fault_ == Fault::timeout ? exit_code::timeout : exit.code;
  if (fault_ == Fault::unhealthy && exit.code == 0) status_.exit_code = 1;
  status_.exit_signal = fault_ == Fault::timeout ? 0 : exit.signal;
  const bool succeeded =
      fault_ == Fault::none && (asked_ || std::ranges::count(spec_.ok_codes, exit.code) != 0);
  status_.detail = format("{} after {}", os::describe(exit), format_duration(lived_));
  if (fault_ == Fault::detached) status_.detail += ", and left programs running; see `daemon`";
  note(succeeded ? Tone::plain : Tone::failure, (asked_ ? "stopped: " : "") + status_.detail);
  if (lived_ >= stable_run) quick_failures_ = 0;
  if (lived_ >= stable_run || succeeded) status_.crashes = 0;
  if (!succeeded) ++status_.crashes;

  if (then_ == Then::restart && !frozen_) {
    effects_.emplace_back(Spawn{});
  } else if (then_ == Then::restart_policy) {
    apply_policy(at, succeeded);
  } else {
    enter(at, succeeded ? Phase::idle : Phase::failed);
  }
}

void Lifecycle::wind_down(const Moment& at, Duration drain) {
  if (drain == Duration::zero() || !status_.ready) return ask_to_end(at);
  enter(at, Phase::draining, drain);
}

void Lifecycle::ask_to_end(const Moment& at) {
  asked_ = true;
  step_ = Step::asked;
  enter(at, Phase::terminating, spec_.stop_timeout);
  effects_.push_back(spec_.stop ? Effect(CallStopHook{}) : Effect(Terminate{}));
}

void Lifecycle::clear_leftovers(const Moment& at) {
  step_ = Step::clearing_leftovers;
  enter(at, Phase::terminating, leftover_grace);
  effects_.emplace_back(Terminate{});
}

void Lifecycle::force(const Moment& at) {
  step_ = Step::killed;
  enter(at, Phase::terminating, kill_patience);
  effects_.emplace_back(Kill{});
}

void Lifecycle::escalate(const Moment& at) {
  switch (step_) {
    case Step::none: return;
    case Step::asked:
      blame(Fault::forced);
      note(Tone::trouble, format("did not stop within {}; killing it", format_duration(spec_.stop_timeout)));
      return force(at);
    case Step::watching_leftovers:
      if (then_ == Then::restart_policy) {
        blame(Fault::detached);
        note(Tone::trouble,
             "exited 0 but left programs running, which are being ended; keep it in the foreground (for "
             "nginx: -g 'daemon off;'), or set daemon = true (--daemon)");
      }
      return clear_leftovers(at);
    case Step::clearing_leftovers: return force(at);
    case Step::killed:
      if (then_ != Then::stop) {
        deadline_ = at.now + kill_patience;  // No replacement while it lives; a later stop may give up.
        return;
      }
      status_.detail = "survives SIGKILL, so it is probably stuck in the kernel; no longer waiting for it";
      status_.exit_code = os::ExitStatus::killed_by(SIGKILL).code;
      note(Tone::trouble, status_.detail);
      return enter(at, Phase::failed);
  }
}

void Lifecycle::apply_policy(const Moment& at, bool succeeded) {
  // One that put itself in the background would only do so again, and has done its work already.
  if (!may_restart(succeeded || fault_ == Fault::detached))
    return enter(at, succeeded ? Phase::idle : Phase::failed);
  const Duration delay = next_backoff(at);
  if (spawn_error_.empty()) {
    note(succeeded ? Tone::plain : Tone::trouble,
         delay == Duration::zero() ? "restarting" : "restarting in " + format_duration(delay));
  }
  enter(at, Phase::backoff, delay);
  status_.retry_at = deadline_;
}

bool Lifecycle::may_restart(bool succeeded) {
  const bool is_wanted = spec_.restart == config::Restart::always ||
                         (spec_.restart == config::Restart::on_failure && !succeeded);
  if (frozen_ || !is_wanted) return false;
  if (!spec_.max_restarts || automatic_restarts_ < *spec_.max_restarts) return true;
  const std::string giving_up = format("giving up after {}", counted(automatic_restarts_, "restart"));
  note(Tone::trouble, giving_up + ", which is its max_restarts");
  status_.detail += "; " + giving_up;
  return false;
}

Duration Lifecycle::next_backoff(const Moment& at) {
  ++automatic_restarts_;
  const unsigned earlier = quick_failures_++;
  if (earlier == 0) return Duration::zero();
  return backoff_delay(first_backoff, longest_backoff, earlier - 1, at.chance);
}

void Lifecycle::enter(const Moment& at, Phase phase, std::optional<Duration> limit) {
  if (!status_.pid) status_.since = at.now;
  status_.phase = phase;
  status_.state = state_in(phase, then_ == Then::stop);
  status_.ready = status_.ready && phase == Phase::draining;
  status_.retry_at.reset();
  deadline_ = limit ? std::optional(at.now + *limit) : std::nullopt;
}

void Lifecycle::blame(Fault fault) {
  if (fault_ == Fault::none) fault_ = fault;
}

void Lifecycle::note(Tone tone, std::string text) { effects_.emplace_back(Note{std::move(text), tone}); }

}  // namespace pillion::supervise
