#include <csignal>

#include "base/text.hpp"
#include "supervise/unit.hpp"

namespace pillion::supervise {

void Unit::carry_out(const Action& action) {
  using enum Action::Kind;
  const Intent& intent = status_.intent;
  Replica* replica = action.replica ? &replicas_.at(action.replica->key) : nullptr;
  const auto back_off_replica = [this](Lifecycle& lifecycle, Instant now) {
    lifecycle.back_off(now, context_.scheduler.chance());
  };

  switch (action.kind) {
    case begin_run: return this->begin_run();
    case join_run: status_.run.serial = intent.serial; return;
    case drop_start: status_.intent.want = Want::nothing; return;
    case mark_stopped:
      status_.run.stopped_by = intent.want == Want::stop ? intent.by : Origin::pillion;
      return;
    case serve: return this->serve();
    case drain:
      drain_until_ = context_.scheduler.now() + context_.drain_timeout;
      enter(Run::Stage::draining, Phase::draining);
      return for_each_replica(&Lifecycle::drain);
    case clear:
      enter(Run::Stage::clearing, Phase::terminating);
      return for_each_replica([this](Lifecycle& lifecycle, Instant now) {
        if (spec_->is_per_id()) lifecycle.unwant();
        lifecycle.stop(now);
      });
    case end_run: return this->end_run(action.replica);
    case spawn: return this->spawn(*replica);
    case back_off: return replica->decide(back_off_replica);
    case stop: return replica->decide(&Lifecycle::stop);
    case release:
      return replica->decide([&](Lifecycle& lifecycle, Instant now) {
        lifecycle.unwant();
        if (lifecycle.state().phase == Phase::failed || !lifecycle.state().was_ready)
          back_off_replica(lifecycle, now);
      });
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
  status_.crashes = 0;
  enter(Run::Stage::waiting, Phase::waiting);

  const Result<>& saved = checkpoint_->outcome();
  if (saved || !spec_->is_job() || intent.by != Origin::core) return;
  Replica& replica = replica_for("");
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
  if (!spec_->is_per_id())
    return replica_for("").decide([&](Lifecycle& lifecycle, Instant now) { lifecycle.want(now, is_first); });

  unwant("");
  for_each_replica(&Lifecycle::forget_failures);
  ++status_.child;
  status_.restarts += is_first ? 0 : 1;
  status_.port = 0;
  status_.retry_at.reset();
  status_.detail = "one child for each id";
}

void Unit::spawn(Replica& replica) {
  replica.spawn(spec_);
  if (!replica.state().pid) return;
  const bool is_restart = status_.run.spawned;
  status_.run.spawned = true;
  if (spec_->is_per_id()) return;
  ++status_.child;
  status_.restarts += is_restart ? 1 : 0;
}

void Unit::end_run(const ReplicaState* last) {
  Run& run = status_.run;
  const Run::Stage stage = run.stage;
  enter(Run::Stage::over, Phase::idle);
  if (status_.intent.want == Want::run && !status_.awaits_start() && gate_ == Gate::open)
    status_.intent.want = Want::nothing;

  if (last && (last->has_ended() || last->stuck)) {
    run.ended_with_child = !last->unspawnable;
    show_end(*last, stage);
  } else if (last && last->phase == Phase::backoff && !run.spawned) {
    status_.phase = Phase::failed;
  } else if (stage == Run::Stage::clearing && !last) {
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
void Unit::show_end(const ReplicaState& last, Run::Stage stage) {
  static_cast<ReplicaStatus&>(status_) = last;
  Replica& replica = replicas_.at(last.key);
  const bool is_used_up = stage == Run::Stage::serving && gate_ == Gate::open &&
                          (status_.run.spawned || status_.run.unattended) &&
                          policy_restarts(*latest_spec_, last);
  if (last.stuck) {
    status_.phase = Phase::failed;
    status_.exit_code = os::ExitStatus::killed_by(SIGKILL).code;
    status_.detail = "survives SIGKILL, so it is probably stuck in the kernel; no longer waiting for it";
    replica.tell(Lifecycle::Tone::trouble, status_.detail, true);
  } else if (is_used_up) {
    const std::string giving_up = format("giving up after {}", counted(last.automatic_restarts, "restart"));
    status_.detail += "; " + giving_up;
    replica.tell(Lifecycle::Tone::trouble, giving_up + ", which is its max_restarts",
                 last.phase == Phase::failed);
  }
}

/// Unless it is `per-id`, the phase of its one replica takes the place of `phase` while that is wanted.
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
