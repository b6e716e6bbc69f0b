#include "supervise/lifecycle.hpp"

#include <algorithm>
#include <utility>

#include "base/backoff.hpp"
#include "base/exit_code.hpp"
#include "base/shortage.hpp"
#include "os/signals.hpp"

namespace pillion::supervise {
namespace {

int exit_code_for(const Error& spawn_error) {
  if (spawn_error.code == 0) return exit_code::own_failure;
  return spawn_error.code == ENOENT ? exit_code::not_found : exit_code::not_executable;
}

Duration stable_life_of(const config::Process& spec) {
  // A program that ends at once must not be restarted without a pause.
  return spec.min_uptime ? std::max<Duration>(*spec.min_uptime, 1s) : Lifecycle::stable_life;
}

}  // namespace

std::vector<Lifecycle::Effect> Lifecycle::take_effects() { return std::exchange(effects_, {}); }

void Lifecycle::forget_failures(Instant now) {
  state_.automatic_restarts = state_.quick_failures = state_.failed_starts = state_.crashes = 0;
  state_.due_at = now;
}

void Lifecycle::want(Instant now, bool afresh) {
  if (afresh) forget_failures(now);
  state_.has_had_child = state_.has_had_child && !afresh;
  state_.wanted = true;
  state_.finished = state_.stopped = false;
  state_.due_at = now;
  set_turn(Turn::none);
  enter(now, Phase::waiting);
}

void Lifecycle::renew(Instant now) {
  state_.is_spared = false;
  want(now, false);
}

void Lifecycle::unwant() {
  state_.wanted = state_.stopped = state_.is_spared = false;
  state_.turn = Turn::none;
}

void Lifecycle::finish(std::string_view why) {
  state_.finished = true;
  state_.turn = Turn::none;
  if (!why.empty()) state_.detail += format("; {}", why);
}

void Lifecycle::set_stopped(Instant now, bool is_stopped) {
  const bool was_at_rest = state_.stopped || state_.finished;
  state_.stopped = is_stopped;
  if (is_stopped) {
    state_.is_spared = false;
    set_turn(Turn::none);
    if (!state_.pid) enter(now, Phase::idle);
  } else if (was_at_rest) {
    state_.pid ? set_turn(Turn::leaving) : want(now, true);
  }
}

void Lifecycle::begin_trial(Instant now, bool standby) {
  want(now, standby);
  state_.turn = Turn::on_trial;
  state_.standby = standby;
}

void Lifecycle::set_turn(Turn turn) {
  state_.turn = turn;
  state_.standby = false;
  if (turn == Turn::due) state_.finished = state_.is_spared = false;
}

void Lifecycle::set_stale(bool is_stale) {
  state_.is_stale = is_stale;
  state_.is_spared = state_.is_spared && is_stale;
}

void Lifecycle::spare() {
  if (state_.turn == Turn::due) state_.turn = Turn::none;
  state_.is_spared = state_.is_stale && state_.spec != nullptr;
}

void Lifecycle::back_off(Instant now, double chance, bool has_start_retries) {
  const bool is_replacement = state_.turn == Turn::on_trial;
  if (!is_replacement) ++state_.automatic_restarts;
  const unsigned earlier = state_.quick_failures++;
  Duration delay = earlier == 0 ? 0s : backoff_delay(first_backoff, longest_backoff, earlier - 1, chance);
  if (has_start_retries && state_.failed_starts > 0)
    delay = std::min(state_.failed_starts * retry_step, longest_backoff);
  if (state_.wanted && !state_.unspawnable && (!is_replacement || delay > 0s)) {
    note(state_.phase == Phase::idle ? Tone::plain : Tone::trouble,
         delay == 0s ? "restarting" : "restarting in " + format_duration(delay));
  }
  enter(now, Phase::backoff);
  state_.retry_at = state_.due_at = now + delay;
}

void Lifecycle::stop(Instant now, Proxies awaited, Duration limit) {
  child_.unwanted = true;
  if (state_.phase == Phase::alive && state_.was_ready) {
    child_.awaited = awaited;
    enter(now, Phase::draining, limit);
  } else if (state_.phase == Phase::draining) {
    child_.awaited &= awaited;
    deadline_ = std::min(now + limit, *deadline_);
  }
  const bool is_at_work = state_.phase == Phase::alive || state_.phase == Phase::draining;
  if (is_at_work && child_.awaited.none()) ask_to_end(now);
}

void Lifecycle::drained(Instant now, Proxy proxy) {
  if (state_.phase == Phase::draining && child_.awaited.reset(std::to_underlying(proxy)).none())
    ask_to_end(now);
}

bool Lifecycle::kill(Instant now, std::string_view reason) {
  if (!state_.pid || child_.step == Step::killed) return false;
  const bool is_at_work = child_.step == Step::none || child_.step == Step::asked;
  if (is_at_work) {
    blame(Fault::forced);
    note(Tone::trouble, format("killing it: {}", reason));
  }
  force(now);
  return is_at_work;
}

void Lifecycle::tick(Instant now) {
  if (!deadline_ || now < *deadline_) return;
  deadline_.reset();
  if (state_.phase == Phase::terminating) return escalate(now);
  if (state_.phase == Phase::draining) return ask_to_end(now);
  blame(Fault::timeout);
  note(Tone::trouble, format("timed out after {}; stopping it", format_duration(now - state_.since)));
  ask_to_end(now);
}

void Lifecycle::spawned(Instant now, Spec spec, os::Pid pid, std::uint16_t port, std::uint64_t serial) {
  state_.spec = std::move(spec);
  state_.serial = serial;
  state_.has_had_child = true;
  child_ = {};
  shortages_ = 0;
  spawn_error_.clear();
  state_.pid = pid;
  state_.port = port;
  state_.since = now;
  state_.detail.clear();
  state_.unspawnable = state_.was_ready = state_.stuck = state_.is_replaced_for_memory = false;
  enter(now, Phase::alive, state_.spec->timeout);
}

void Lifecycle::spawn_failed(Instant now, const Error& error, double chance, bool may_repeat) {
  state_.detail = error.message;
  if (is_shortage(error.code)) {
    if (state_.phase != Phase::waiting) enter(now, Phase::waiting);
    state_.due_at = now + backoff_delay(20ms, 1s, shortages_++, chance);
    return;
  }
  if (may_repeat || spawn_error_ != error.message) note(Tone::trouble, error.message);
  spawn_error_ = error.message;
  enter(now, Phase::failed);
  state_.exit_code = exit_code_for(error);
  state_.exit_signal = 0;
  state_.unspawnable = true;
  state_.did_its_work = state_.was_ready = false;
  ++state_.crashes;
  ++state_.failed_starts;
  state_.quick_failures = std::max(state_.quick_failures, 1U);  // Trying again at once would only fail again.
  effects_.emplace_back(Failure{Failure::Reason::spawn, *state_.exit_code, state_.copy});
}

void Lifecycle::loaded(const Result<>& outcome, bool ready) {
  if (!outcome) note(Tone::trouble, outcome.error().message);
  if (state_.phase != Phase::alive) return;
  state_.detail.clear();
  state_.was_ready = state_.ready = outcome && ready;
}

void Lifecycle::readiness(Instant now, const Result<>& result) {
  if (state_.phase != Phase::alive) return;
  const bool is_setback = state_.ready;
  state_.ready = result.has_value();
  state_.was_ready = state_.was_ready || state_.ready;
  state_.detail = result ? "" : "its ready probe fails: " + result.error().message;
  if (result) {
    child_.told_unready = false;
  } else if (!child_.told_unready && (is_setback || now - state_.since >= slow_start)) {
    child_.told_unready = true;
    note(is_setback || state_.spec->takes_requests() ? Tone::trouble : Tone::failure, state_.detail);
  }
}

void Lifecycle::unhealthy(Instant now, std::string_view reason) {
  if (state_.phase != Phase::alive) return;
  blame(Fault::unhealthy);
  note(Tone::trouble, format("its liveness probe failed ({}); stopping it", reason));
  ask_to_end(now);
}

void Lifecycle::outgrew(Instant now, const std::string& size, bool is_fatal) {
  note(Tone::trouble, format("{}; {} it", size, is_fatal ? "stopping" : "replacing"));
  state_.is_replaced_for_memory = !is_fatal;
  if (!is_fatal) return;
  blame(Fault::outgrown);
  ask_to_end(now);
}

void Lifecycle::stop_hook_failed(std::string_view reason) {
  if (child_.step != Step::asked || child_.exit) return;
  note(Tone::trouble,
       format("its stop hook failed ({}); sending {}", reason, os::signal_name(state_.spec->stop_signal)));
  effects_.emplace_back(Terminate{});
}

void Lifecycle::exited(Instant now, os::ExitStatus exit) {
  // The program's own status was 0.
  if (child_.is_survivor && state_.phase == Phase::alive && state_.spec->keep_leftovers &&
      !state_.spec->daemon)
    exit = {};
  child_.exit = exit;
  child_.lived = now - state_.since;
  child_.too_short = state_.phase == Phase::alive && child_.lived < state_.spec->min_uptime.value_or(0s);
  state_.failed_starts = child_.too_short ? state_.failed_starts + 1 : 0;
  state_.exit_code = exit.code;
  state_.exit_signal = exit.signal;
  if (state_.phase == Phase::terminating) {
    effects_.emplace_back(Terminate{});
  } else if (state_.phase == Phase::alive && exit.code == 0 && !state_.spec->is_job()) {
    child_.step = Step::watching_leftovers;
    enter(now, Phase::terminating, detach_time);
  } else {
    clear_leftovers(now);
  }
}

void Lifecycle::gone(Instant now) {
  const os::ExitStatus exit = child_.exit.value_or(os::ExitStatus::killed_by(SIGKILL));
  const Fault fault = child_.fault;
  state_.pid.reset();
  state_.stuck = false;
  state_.exit_code = fault == Fault::timeout ? exit_code::timeout : exit.code;
  if ((fault == Fault::unhealthy || fault == Fault::outgrown) && exit.code == 0) state_.exit_code = 1;
  state_.exit_signal = fault == Fault::timeout ? 0 : exit.signal;
  state_.detail = format("{} after {}", os::describe(exit), format_duration(child_.lived));
  if (fault == Fault::detached) state_.detail += ", and left programs running; see `daemon`";
  if (child_.too_short)
    state_.detail += format(", though a start takes {}", format_duration(*state_.spec->min_uptime));
  // Where its uptime decides what follows, the program's own words do not explain that.
  const Tone bad_end = state_.spec->min_uptime ? Tone::trouble : Tone::failure;
  note(succeeded() ? Tone::plain : bad_end, (child_.asked ? "stopped: " : "") + state_.detail);

  if (fault == Fault::timeout) state_.detail += ", at its timeout";
  if (fault == Fault::unhealthy) state_.detail += ", as its liveness probe failed";
  if (fault == Fault::outgrown) state_.detail += ", above its max_memory";
  if (child_.lived >= stable_life_of(*state_.spec)) state_.quick_failures = state_.crashes = 0;
  state_.crashes = succeeded() ? 0 : state_.crashes + 1;
  enter(now, succeeded() ? Phase::idle : Phase::failed);
  if (const auto reason = failure_reason())
    effects_.emplace_back(Failure{*reason, *state_.exit_code, state_.copy});
}

/// Nothing for a good end, or for any end of a stop that was requested.
std::optional<Failure::Reason> Lifecycle::failure_reason() const {
  if (child_.fault == Fault::timeout) return Failure::Reason::timeout;
  if (child_.fault == Fault::unhealthy) return Failure::Reason::probe;
  const bool never_fits = state_.is_replaced_for_memory && state_.quick_failures > 0;
  if (child_.fault == Fault::outgrown || never_fits) return Failure::Reason::memory;
  if (succeeded() || child_.unwanted || child_.fault == Fault::forced) return std::nullopt;
  return Failure::Reason::exit;
}

void Lifecycle::ask_to_end(Instant now) {
  child_.asked = true;
  child_.step = Step::asked;
  enter(now, Phase::terminating, state_.spec->stop_timeout);
  effects_.push_back(state_.spec->stop ? Effect(CallStopHook{}) : Effect(Terminate{}));
}

void Lifecycle::clear_leftovers(Instant now) {
  child_.step = Step::clearing_leftovers;
  enter(now, Phase::terminating, leftover_grace);
  effects_.emplace_back(Terminate{});
}

void Lifecycle::force(Instant now) {
  child_.step = Step::killed;
  enter(now, Phase::terminating, kill_timeout);
  effects_.emplace_back(Kill{});
}

void Lifecycle::escalate(Instant now) {
  switch (child_.step) {
    case Step::none: return;
    case Step::asked:
      blame(Fault::forced);
      note(Tone::trouble,
           format("did not stop within {}; killing it", format_duration(state_.spec->stop_timeout)));
      return force(now);
    case Step::watching_leftovers:
      if (!child_.unwanted) {
        blame(Fault::detached);
        note(Tone::trouble,
             "exited 0 but left programs running, which are being ended; keep it in the foreground (for "
             "nginx: -g 'daemon off;'), or set daemon = true (--daemon)");
      }
      return clear_leftovers(now);
    case Step::clearing_leftovers: return force(now);
    case Step::killed: state_.stuck = true; return;
  }
}

bool Lifecycle::succeeded() const {
  const bool is_ok_code = child_.exit && std::ranges::count(state_.spec->ok_codes, child_.exit->code) != 0;
  return child_.fault == Fault::none && !child_.too_short && (child_.asked || is_ok_code);
}

void Lifecycle::enter(Instant now, Phase phase, std::optional<Duration> limit) {
  if (!state_.pid) state_.since = now;
  if (state_.pid) state_.did_its_work = succeeded() || child_.fault == Fault::detached;
  state_.phase = phase;
  state_.ready = state_.ready && phase == Phase::draining;
  state_.retry_at.reset();
  deadline_ = limit ? std::optional(now + *limit) : std::nullopt;
}

void Lifecycle::blame(Fault fault) {
  if (child_.fault == Fault::none) child_.fault = fault;
}

void Lifecycle::note(Tone tone, std::string text) { effects_.emplace_back(Note{std::move(text), tone}); }

}  // namespace pillion::supervise
