// The part of a Unit that only a `per-id` process uses.
#include <algorithm>

#include "supervise/unit.hpp"

namespace pillion::supervise {

bool Unit::serves_ids() const {
  const Run::Stage stage = status_.run.stage;
  return spec_->is_per_id() && (stage == Run::Stage::serving || stage == Run::Stage::draining);
}

bool Unit::want(const std::string& key, const Instance& instance) {
  if (!serves_ids()) return false;
  Replica& wanted = replica_for(key, instance);
  if (wanted.state().pid || context_.scheduler.now() < wanted.state().due_at) return false;
  wanted.decide([](Lifecycle& lifecycle, Instant now) { lifecycle.want(now, false); });
  settle();
  return true;
}

void Unit::unwant(const std::string& key) {
  if (!replicas_.contains(key)) return;
  replicas_.at(key).decide([](Lifecycle& lifecycle, Instant) { lifecycle.unwant(); });
  settle();
}

void Unit::release(Replica& replica) {
  constexpr unsigned too_many_failures = 3;
  const ReplicaState& state = replica.state();
  if (!state.was_ready) {
    // One id that fails again and again, beside others that are served, is no fault of the command's.
    const std::size_t id = std::hash<std::string>()(state.key);
    if (id != failed_starts_.last_id || std::ranges::none_of(states_, &ReplicaState::ready))
      ++failed_starts_.count;
    failed_starts_.last_id = id;
    // It is ready again after a while, because only a new id's child can show that the command is mended.
    if (failed_starts_.count >= too_many_failures)
      failed_starts_.unready_until = context_.scheduler.now() + Lifecycle::longest_backoff;
  }
  replica.decide([&](Lifecycle& lifecycle, Instant now) {
    lifecycle.unwant();
    if (state.phase == Phase::failed || !state.was_ready)
      lifecycle.back_off(now, context_.scheduler.chance());
  });
}

void Unit::prune_replicas() {
  constexpr std::ptrdiff_t failures_remembered = 1024;
  const auto is_over = [](const ReplicaState* one) { return !one->wanted && !one->pid; };
  const auto spare = std::ranges::stable_partition(states_, std::not_fn(is_over));
  std::ranges::sort(spare, std::greater(),
                    [](const ReplicaState* one) { return std::pair(one->quick_failures > 0, one->due_at); });
  const auto failures = std::ranges::count_if(spare, [](const auto* one) { return one->quick_failures > 0; });
  const auto first_dropped = spare.begin() + std::min(failures, failures_remembered);
  for (auto one = first_dropped; one != states_.end(); ++one) replicas_.erase(replicas_.find((*one)->key));
  states_.erase(first_dropped, states_.end());
}

}  // namespace pillion::supervise
