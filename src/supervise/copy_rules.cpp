#include "supervise/copy_rules.hpp"

#include <algorithm>
#include <bitset>

#include "config/limits.hpp"

namespace pillion::supervise {
namespace {

bool may_add_child(const Situation& is) { return !is.is_shut() && !is.run.stopped_by; }
bool will_restart(const Situation& is, const ReplicaState& copy) {
  // Core and the CLI hear that a first spawn failed, and decide for themselves.
  if (!may_add_child(is) || copy.finished || (!is.run.spawned && !is.run.unattended)) return false;
  const bool is_used_up = is.spec.max_restarts && copy.automatic_restarts >= *is.spec.max_restarts;
  return policy_restarts(is.spec, copy) && !is_used_up && !has_used_start_retries(is.spec, copy);
}

bool awaits_replacement(const Situation& is, const ReplicaState& copy) {
  return may_add_child(is) && (copy.turn == Turn::due || copy.turn == Turn::leaving);
}

std::optional<Action::Kind> after_end(const Situation& is, const ReplicaState& copy) {
  using enum Action::Kind;
  if (copy.finished) return std::nullopt;
  if (copy.turn == Turn::on_trial) return is.spec.is_job() && copy.did_its_work ? accept : halt_restart;
  if (copy.turn == Turn::passed && !copy.did_its_work && !is.spec.is_job()) return halt_restart;
  if (copy.turn == Turn::due && is.spec.is_job() && copy.did_its_work) return finish;
  // Another's trial may take long, and this one is needed meanwhile.
  const auto is_on_trial = [](const ReplicaState* other) { return other->turn == Turn::on_trial; };
  if (copy.turn == Turn::due && will_restart(is, copy) && std::ranges::any_of(is.replicas, is_on_trial))
    return back_off;
  if (awaits_replacement(is, copy))
    return copy.turn == Turn::leaving ? std::optional(begin_trial) : std::nullopt;
  return will_restart(is, copy) ? back_off : finish;
}

void tend_copy(const Situation& is, const ReplicaState& copy, Plan& plan) {
  std::optional<Action::Kind> kind;
  if (copy.wanted && copy.copy > is.copies) {
    kind = Action::Kind::remove;
  } else if (!copy.is_in_use()) {
    if (copy.phase == Phase::alive) kind = Action::Kind::stop;
  } else if (copy.has_ended()) {
    kind = after_end(is, copy);
  } else if (!copy.pid && may_add_child(is)) {
    if (copy.due_at <= is.now) kind = Action::Kind::spawn;
    plan.again_by(copy.due_at);
  }
  if (kind) plan.actions.push_back({*kind, &copy});
}

/// A new child passes once it is ready and has lasted. Running out of time is a failure.
void judge_trial(const Situation& is, const ReplicaState& copy, Plan& plan) {
  const Instant ends = copy.since + (copy.ready ? settle_time_of(is.spec) : is.spec.start_timeout);
  if (is.now < ends) return plan.again_by(ends);
  plan.actions.push_back({copy.ready ? Action::Kind::accept : Action::Kind::halt_restart, &copy});
}

void continue_restart(const Situation& is, Plan& plan) {
  const ReplicaState* next = nullptr;
  bool is_busy = false;
  for (const ReplicaState* copy : is.replicas) {
    if (copy->turn == Turn::on_trial) judge_trial(is, *copy, plan);
    const bool is_replaced = !copy->wanted && copy->pid && !copy->stuck;
    is_busy = is_busy || is_replaced || copy->turn == Turn::on_trial || copy->turn == Turn::leaving;
    // Those in doubt go first, so that a second broken release takes down no second copy.
    const auto place = [](const ReplicaState* one) { return std::pair(!one->is_in_doubt(), one->copy); };
    if (copy->turn == Turn::due && (next == nullptr || place(copy) < place(next))) next = copy;
  }
  if (is_busy || !is.is_restarting() || !may_add_child(is)) return;
  if (!next) return plan.actions.push_back({Action::Kind::end_restart});
  const auto is_stuck_twin = [next](const ReplicaState* one) {
    return one->copy == next->copy && one->stuck;
  };
  const bool overlaps = is.spec.replace == config::Replace::start_first && next->phase == Phase::alive &&
                        std::ranges::none_of(is.replicas, is_stuck_twin);
  plan.actions.push_back({overlaps ? Action::Kind::start_first : Action::Kind::stop_first, next});
}

bool have_all_ended(const Situation& is) {
  bool any_finished = is.spec.is_job() && is.copies == 0;
  for (const ReplicaState* copy : is.replicas) {
    if (copy->pid || (copy->is_in_use() && !copy->finished)) return false;
    any_finished = any_finished || copy->is_in_use();
  }
  return any_finished;
}

}  // namespace

Plan tend_copies(const Situation& is) {
  Plan plan;
  // A number is given again only once its last child is gone, which may have had its port.
  std::bitset<config::limits::replicas + 1> taken;
  for (const ReplicaState* copy : is.replicas) {
    tend_copy(is, *copy, plan);
    if (copy->wanted || copy->pid) taken.set(copy->copy);
  }
  for (unsigned number = 1; number <= is.copies && may_add_child(is); ++number) {
    if (!taken[number]) plan.actions.push_back({Action::Kind::add_copy, nullptr, number});
  }
  if (!plan.actions.empty()) return plan;
  if (have_all_ended(is)) return {{{Action::Kind::end_run, worst_copy(is)}}};
  continue_restart(is, plan);
  return plan;
}

bool are_all_copies_ending(const Situation& is) {
  unsigned ending = 0;
  for (const ReplicaState* copy : is.replicas) {
    if (!copy->is_in_use()) continue;
    const bool is_at_end = copy->phase == Phase::terminating || copy->has_ended();
    if (!is_at_end || awaits_replacement(is, *copy) || will_restart(is, *copy)) return false;
    ++ending;
  }
  return ending > 0;
}

const ReplicaState* worst_copy(const Situation& is) {
  // After a stop, one that had finished before it says nothing about how the stop went.
  const auto badness = [](const ReplicaState* one) {
    return std::tuple(!one->stopped, one->has_ended(), !one->finished, one->phase == Phase::failed,
                      one->since);
  };
  const ReplicaState* worst = nullptr;
  for (const ReplicaState* copy : is.replicas) {
    if (copy->wanted && copy->copy != 0 && (worst == nullptr || badness(copy) > badness(worst))) worst = copy;
  }
  return worst;
}

}  // namespace pillion::supervise
