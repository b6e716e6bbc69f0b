#include "supervise/reconcile.hpp"

#include <algorithm>

#include "supervise/copy_rules.hpp"

namespace pillion::supervise {
namespace {

using Kind = Action::Kind;

Plan only(Kind kind, const ReplicaState* replica = nullptr) { return {{{kind, replica}}}; }

bool any_replica(const Situation& is, const auto& holds) {
  return std::ranges::any_of(is.replicas, [&](const ReplicaState* replica) { return holds(*replica); });
}

bool has_child(const ReplicaState& replica) { return replica.pid.has_value(); }

Plan follow_order(const Situation& is) {
  const Run& run = is.run;
  const bool is_told_to_stop = is.intent.want == Want::stop && run.stopped_by != is.intent.by;
  if (run.is_under_way() && (is_told_to_stop || (is.gate == Gate::closed && !run.stopped_by)))
    return only(Kind::mark_stopped);

  if (!run.leaves_unanswered(is.intent)) return {};
  if (is.is_shut()) return is.intent.recalled ? Plan() : only(Kind::drop_start);
  if (run.is_under_way()) {
    const ReplicaState* replica = worst_copy(is);
    const bool awaits_first_child = replica != nullptr && replica->phase == Phase::backoff && !run.spawned;
    if (awaits_first_child) return only(Kind::end_run, replica);
    return is_ending(is) ? Plan() : only(Kind::join_run);
  }
  // Core's start of a job is on the disk before the job is spawned. A crash may cost a run, but repeats none.
  const bool is_unsaved = is.spec.is_job() && is.intent.by == Origin::core && is.is_saving;
  return is.gate == Gate::held || is_unsaved || any_replica(is, has_child) ? Plan() : only(Kind::begin_run);
}

/// Keeps going the child of each id that is wanted, and no other. It spawns even during the drain of a
/// shutdown, when a request for an id must still be served.
Plan tend_ids(const Situation& is) {
  // A worker that can start nothing has the most headroom, so Pinboard would give it every new id.
  const bool is_hopeless = !is.run.spawned && is.spec.restart == config::Restart::never;
  Plan plan;
  for (const ReplicaState* replica : is.replicas) {
    if (!replica->wanted) {
      if (has_child(*replica) && replica->phase != Phase::terminating)
        plan.actions.push_back({Kind::stop, replica});
    } else if (replica->has_ended()) {
      if (is_hopeless) return only(Kind::end_run, replica);
      plan.actions.push_back({Kind::release, replica});
    } else if (!has_child(*replica)) {
      if (replica->due_at <= is.now) plan.actions.push_back({Kind::spawn, replica});
      plan.again_by(replica->due_at);
    }
  }
  return plan;
}

Plan tend_replicas(const Situation& is) { return is.is_per_id ? tend_ids(is) : tend_copies(is); }

Plan follow_drain(const Situation& is) {
  const bool serves = is.is_per_id || any_replica(is, [](const ReplicaState& one) { return one.ready; });
  if (!serves || is.now >= is.drain_until) return only(Kind::clear);
  Plan plan = tend_replicas(is);
  plan.again_by(is.drain_until);
  return plan;
}

Plan follow_clearing(const Situation& is) {
  if (any_replica(is, [](const ReplicaState& one) { return has_child(one) && !one.stuck; })) return {};
  // No child takes the place of one that SIGKILL does not end, but a stop gives up on it.
  if (const auto stuck = std::ranges::find_if(is.replicas, &ReplicaState::stuck); stuck != is.replicas.end())
    return is.run.stopped_by ? only(Kind::end_run, *stuck) : Plan();
  return is.run.stopped_by || is.is_shut() ? only(Kind::end_run, worst_copy(is)) : only(Kind::serve);
}

Plan follow_run(const Situation& is) {
  switch (is.run.stage) {
    case Run::Stage::over: return {};
    case Run::Stage::waiting:
      if (is.run.stopped_by) return only(Kind::end_run);
      return is.is_blocked || is.is_shut() ? Plan() : only(Kind::serve);
    case Run::Stage::serving:
      if (is.run.stopped_by) return only(is.drains ? Kind::drain : Kind::clear);
      // Copies are drained one by one as they are cleared. The children of ids are drained together.
      if (is.is_restarting() && is.restarts_whole)
        return only(is.drains && is.is_per_id ? Kind::drain : Kind::clear);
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
  return !is.is_per_id && is.run.stage == Run::Stage::serving && are_all_copies_ending(is);
}

bool policy_restarts(const config::Process& spec, const ReplicaState& replica) {
  return spec.restart == config::Restart::always || (spec.start_retries && replica.failed_starts > 0) ||
         (spec.restart == config::Restart::on_failure && !replica.did_its_work);
}

bool has_used_start_retries(const config::Process& spec, const ReplicaState& replica) {
  return spec.start_retries && replica.failed_starts > *spec.start_retries;
}

}  // namespace pillion::supervise
