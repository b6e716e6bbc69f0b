#include <csignal>

#include "base/text.hpp"
#include "config/replicas.hpp"
#include "supervise/unit.hpp"

namespace pillion::supervise {
namespace {

/// A proxy keeps to its own limits, in which a child may serve on and then be waited for again. This one is
/// for a proxy that has gone.
Duration longest_restart_drain(Duration drain_timeout) { return (2 * drain_timeout) + 1s; }

}  // namespace

void Unit::carry_out(const Action& action) {
  using enum Action::Kind;
  const Intent& intent = status_.intent;
  Replica* replica = action.replica ? &replicas_.at(action.replica->key) : nullptr;
  has_news_ = has_news_ || (states_.size() > 1 && !spec_->is_per_id());
  switch (action.kind) {
    case begin_run: return this->begin_run();
    case join_run: status_.run.serial = intent.serial; return set_stopped(0, false);
    case drop_start: status_.intent.want = Want::nothing; return;
    case mark_stopped:
      status_.run.stopped_by = intent.want == Want::stop ? intent.by : Origin::pillion;
      return;
    case serve: return this->serve();
    case drain: return this->drain();
    case clear: return this->clear();
    case end_run: return this->end_run(action.replica);
    case end_restart: return this->end_restart();
    case add_copy:
      return free_replica(action.copy).decide([](Lifecycle& one, Instant now) { one.want(now, true); });
    case spawn: return this->spawn(*replica);
    case back_off:
      return replica->decide([this](Lifecycle& one, Instant now) {
        one.back_off(now, context_.scheduler.chance(), latest_spec_->start_retries.has_value());
      });
    case stop: return this->stop(*replica);
    case release: return this->release(*replica);
    case remove: return replica->decide([](Lifecycle& one, Instant) { one.unwant(); });
    case finish: return this->finish(*replica);
    case stop_first: return this->stop_first(*replica);
    case start_first:
      return free_replica(action.replica->copy).decide([](Lifecycle& one, Instant now) {
        one.begin_trial(now, true);
      });
    case begin_trial:
      return replica->decide([this](Lifecycle& one, Instant now) {
        one.begin_trial(now, false);
        if (one.state().is_replaced_for_memory) one.back_off(now, context_.scheduler.chance());
      });
    case accept: return this->accept(*replica);
    case halt_restart: return this->halt_restart(*replica);
  }
}

void Unit::begin_run() {
  const Intent& intent = status_.intent;
  status_.run = {.number = status_.run.number + 1,
                 .serial = intent.serial,
                 .generation = intent.generation,
                 .first_line = lines().end(),
                 .started_by = intent.by,
                 .unattended = intent.by == Origin::pillion || intent.recalled};
  if (output_.last_lines) output_.last_lines->clear();
  status_.crashes = 0;
  status_.restart_error.clear();
  enter(Run::Stage::waiting, Phase::waiting);

  const Result<>& saved = checkpoint_->outcome();
  if (saved || !spec_->is_job() || intent.by != Origin::core) return;
  Replica& replica = free_replica(1);
  replica.decide([&](Lifecycle& lifecycle, Instant now) {
    lifecycle.spawn_failed(now, {"not started, as it could be run twice: " + saved.error().message}, 0);
  });
  end_run(&replica.state());
}

void Unit::serve() {
  Run& run = status_.run;
  const bool is_first = run.stage == Run::Stage::waiting;
  run.generation = status_.intent.generation;
  enter(Run::Stage::serving, Phase::alive);
  if (!spec_->is_per_id()) {
    // After a restart of the whole. Copies that are missing are for `reconcile` to add.
    return for_each_replica([this](Lifecycle& lifecycle, Instant now) {
      const ReplicaState& copy = lifecycle.state();
      if (copy.is_in_use() && !(copy.finished && spec_->is_job())) lifecycle.renew(now);
    });
  }
  for_each_replica([](Lifecycle& lifecycle, Instant now) {
    lifecycle.unwant();
    lifecycle.forget_failures(now);
  });
  failed_starts_ = {};
  status_.serial = ++status_.child;
  status_.restarts += is_first ? 0 : 1;
  status_.port = 0;
  status_.retry_at.reset();
}

void Unit::drain() {
  const Instant now = context_.scheduler.now();
  drain_until_ = status_.run.stopped_by
                     ? std::max(now + context_.drain_timeout, status_.exit_by.value_or(now))
                     : now + longest_restart_drain(context_.drain_timeout);
  enter(Run::Stage::draining, Phase::draining);
}

void Unit::clear() {
  enter(Run::Stage::clearing, Phase::terminating);
  for (auto& [key, replica] : replicas_) {
    if (spec_->is_per_id() || replica.state().standby)
      replica.decide([](Lifecycle& lifecycle, Instant) { lifecycle.unwant(); });
    stop(replica);
  }
}

void Unit::spawn(Replica& replica) {
  const ReplicaState& state = replica.state();
  const bool is_restart = state.has_had_child || state.standby;
  const Lifecycle::Spec current = situation().restarts_whole ? spec_ : latest_spec_;
  const bool awaits_turn = state.turn == Turn::due && state.is_stale && state.spec && !state.unspawnable;
  const Lifecycle::Spec spec = state.is_spared || awaits_turn ? state.spec : current;
  replica.spawn(spec, status_.child + 1);
  replica.decide([&](Lifecycle& lifecycle, Instant) {
    lifecycle.set_stale(spec != latest_spec_ && !config::same_children(*spec, *latest_spec_));
    if (state.pid && state.turn == Turn::due && !state.is_stale) lifecycle.set_turn(Turn::none);
  });
  if (!state.pid) return;
  status_.run.spawned = true;
  if (spec_->is_per_id()) return;
  ++status_.child;
  status_.restarts += is_restart ? 1 : 0;
}

/// Each proxy that may have sent the child requests is waited for.
void Unit::stop(Replica& replica) {
  const ReplicaState& state = replica.state();
  Lifecycle::Proxies awaited;
  Duration limit{};
  const auto await = [&](Proxy proxy, Duration timeout) {
    awaited.set(std::to_underlying(proxy), timeout > 0s);
    limit = std::max(limit, status_.run.stopped_by ? timeout : longest_restart_drain(timeout));
  };
  if (state.pid && state.port != 0 && state.copy != 0 && !state.standby) {
    // Before a stop, Pinboard has had the stage `draining`.
    if (!state.spec->namespaces.empty() && !status_.run.stopped_by)
      await(Proxy::pinboard, context_.drain_timeout);
    if (state.spec->expose || latest_spec_->expose)
      await(Proxy::expose,
            gate_ == Gate::closed ? context_.last_expose_drain_timeout : context_.expose_drain_timeout);
  }
  replica.decide([&](Lifecycle& lifecycle, Instant now) { lifecycle.stop(now, awaited, limit); });
}

void Unit::end_run(const ReplicaState* last) {
  Run& run = status_.run;
  const Run::Stage stage = run.stage;
  enter(Run::Stage::over, Phase::idle);
  if (status_.intent.want == Want::run && !status_.awaits_start() && gate_ == Gate::open)
    status_.intent.want = Want::nothing;

  // A job of which a part was stopped has not succeeded, however the rest ended.
  const auto was_cut_short = [](const ReplicaState* copy) { return copy->stopped && !copy->finished; };
  if (spec_->is_job() && !run.stopped_by && std::ranges::any_of(states_, was_cut_short))
    run.stopped_by = Origin::cli;

  if (last && (last->has_ended() || last->stuck)) {
    run.ended_with_child = !last->unspawnable;
    show_end(*last);
  } else if (last && last->phase == Phase::backoff && !run.spawned) {
    status_.phase = Phase::failed;
  } else if (stage == Run::Stage::clearing && spec_->is_per_id()) {
    run.ended_with_child = true;
    status_.exit_code = 0;
    status_.detail = "stopped";
    output_.note(logs::Source::out, "stopped: no id has a child any more");
  } else {
    output_.note(logs::Source::out, "stopped while no child was running");
  }
  status_.retry_at.reset();
  for_each_replica([](Lifecycle& lifecycle, Instant) { lifecycle.unwant(); });
}

/// The run ends as this replica did.
void Unit::show_end(const ReplicaState& last) {
  static_cast<ReplicaStatus&>(status_) = last;
  if (last.stuck) {
    status_.phase = Phase::failed;
    status_.exit_code = os::ExitStatus::killed_by(SIGKILL).code;
    status_.detail = "survives SIGKILL, so it is probably stuck in the kernel; no longer waiting for it";
    replicas_.at(last.key).tell(Lifecycle::Tone::trouble, status_.detail, true);
  }
  if (status_.copies > 1) status_.detail += format(" (copy {})", last.copy);
}

/// Unless it is `per-id`, the phase of its best copy takes the place of `phase`.
void Unit::enter(Run::Stage stage, Phase phase) {
  status_.run.stage = stage;
  status_.phase = phase;
  status_.ready = phase == Phase::alive || phase == Phase::draining;
  if (phase != Phase::draining && phase != Phase::terminating) status_.since = context_.scheduler.now();
}

void Unit::for_each_replica(const Replica::Decision& decision) {
  for (auto& [key, replica] : replicas_) replica.decide(decision);
}

}  // namespace pillion::supervise
