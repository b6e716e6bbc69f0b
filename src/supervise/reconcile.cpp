#include "supervise/reconcile.hpp"

#include <algorithm>

namespace pillion::supervise {
namespace {

using Kind = Action::Kind;

Plan only(Kind kind, const ReplicaState* replica = nullptr) { return {{{kind, replica}}}; }

bool any_replica(const Situation& is, const auto& holds) {
  return std::ranges::any_of(is.replicas, [&](const ReplicaState* replica) { return holds(*replica); });
}

bool has_child(const ReplicaState& replica) { return replica.pid.has_value(); }
bool is_shut(const Situation& is) { return is.gate == Gate::frozen || is.gate == Gate::closed; }
bool is_outdated(const Situation& is) { return is.run.generation != is.intent.generation; }

/// The replica by which a process that is not `per-id` is judged.
const ReplicaState* main_replica(const Situation& is) {
  const auto found = std::ranges::find_if(is.replicas, &ReplicaState::wanted);
  return is.is_per_id || found == is.replicas.end() ? nullptr : *found;
}

bool will_restart(const Situation& is, const ReplicaState& replica) {
  // Core and the CLI hear that a first spawn failed, and decide for themselves.
  if (is_shut(is) || (!is.run.spawned && !is.run.unattended)) return false;
  const bool is_used_up = is.spec.max_restarts && replica.automatic_restarts >= *is.spec.max_restarts;
  return policy_restarts(is.spec, replica) && !is_used_up;
}

Plan follow_order(const Situation& is) {
  const Run& run = is.run;
  const bool is_told_to_stop = is.intent.want == Want::stop && run.stopped_by != is.intent.by;
  if (run.is_under_way() && (is_told_to_stop || (is.gate == Gate::closed && !run.stopped_by)))
    return only(Kind::mark_stopped);

  if (!run.leaves_unanswered(is.intent)) return {};
  if (is_shut(is)) return is.intent.recalled ? Plan() : only(Kind::drop_start);
  if (run.is_under_way()) {
    const ReplicaState* replica = main_replica(is);
    const bool awaits_first_child = replica != nullptr && replica->phase == Phase::backoff && !run.spawned;
    if (awaits_first_child) return only(Kind::end_run, replica);
    return is_ending(is) ? Plan() : only(Kind::join_run);
  }
  // Core's start of a job is on the disk before the job is spawned. A crash may cost a run, but repeats none.
  const bool is_unsaved = is.spec.is_job() && is.intent.by == Origin::core && is.is_saving;
  return is.gate == Gate::held || is_unsaved || any_replica(is, has_child) ? Plan() : only(Kind::begin_run);
}

Action after_child(const Situation& is, const ReplicaState& replica) {
  if (!is.is_per_id) return {will_restart(is, replica) ? Kind::back_off : Kind::end_run, &replica};
  // A worker that can start nothing has the most headroom, so Pinboard would give it every new id.
  const bool is_hopeless = !is.run.spawned && is.spec.restart == config::Restart::never;
  return {is_hopeless ? Kind::end_run : Kind::release, &replica};
}

/// Keeps going each replica that is wanted, and no other.
Plan tend_replicas(const Situation& is) {
  // A request for an id must be served even during the drain of a shutdown.
  const bool may_spawn = is.is_per_id || !is_shut(is);
  Plan plan;
  for (const ReplicaState* replica : is.replicas) {
    if (!replica->wanted) {
      if (has_child(*replica) && replica->phase != Phase::terminating)
        plan.actions.push_back({Kind::stop, replica});
    } else if (replica->has_ended()) {
      const Action action = after_child(is, *replica);
      if (action.kind == Kind::end_run) return {{action}};
      plan.actions.push_back(action);
    } else if (may_spawn && !has_child(*replica)) {
      if (replica->due_at <= is.now) plan.actions.push_back({Kind::spawn, replica});
      plan.again_at = std::min(replica->due_at, plan.again_at.value_or(replica->due_at));
    }
  }
  return plan;
}

Plan follow_drain(const Situation& is) {
  const bool serves = is.is_per_id || any_replica(is, [](const ReplicaState& one) { return one.ready; });
  if (!serves || is.now >= is.drain_until) return only(Kind::clear);
  Plan plan = tend_replicas(is);
  plan.again_at = std::min(is.drain_until, plan.again_at.value_or(is.drain_until));
  return plan;
}

Plan follow_clearing(const Situation& is) {
  if (any_replica(is, [](const ReplicaState& one) { return has_child(one) && !one.stuck; })) return {};
  // No child takes the place of one that SIGKILL does not end, but a stop gives up on it.
  if (const auto stuck = std::ranges::find_if(is.replicas, &ReplicaState::stuck); stuck != is.replicas.end())
    return is.run.stopped_by ? only(Kind::end_run, *stuck) : Plan();
  return is.run.stopped_by || is_shut(is) ? only(Kind::end_run, main_replica(is)) : only(Kind::serve);
}

Plan follow_run(const Situation& is) {
  switch (is.run.stage) {
    case Run::Stage::over: return {};
    case Run::Stage::waiting:
      if (is.run.stopped_by) return only(Kind::end_run);
      return is.is_blocked || is_shut(is) ? Plan() : only(Kind::serve);
    case Run::Stage::serving:
      if (is.run.stopped_by || is_outdated(is)) return only(is.drains ? Kind::drain : Kind::clear);
      return tend_replicas(is);
    case Run::Stage::draining: return follow_drain(is);
    case Run::Stage::clearing: return follow_clearing(is);
  }
  std::unreachable();
}

}  // namespace

Plan reconcile(const Situation& is) {
  Plan plan = follow_order(is);
  return plan.actions.empty() ? follow_run(is) : plan;
}

bool is_ending(const Situation& is) {
  if (!is.run.is_under_way() || is.run.stopped_by) return is.run.is_under_way();
  const ReplicaState* replica = main_replica(is);
  if (!replica || is.run.stage != Run::Stage::serving || is_outdated(is)) return false;
  return (replica->phase == Phase::terminating || replica->has_ended()) && !will_restart(is, *replica);
}

bool policy_restarts(const config::Process& spec, const ReplicaState& replica) {
  return spec.restart == config::Restart::always ||
         (spec.restart == config::Restart::on_failure && !replica.did_its_work);
}

}  // namespace pillion::supervise
