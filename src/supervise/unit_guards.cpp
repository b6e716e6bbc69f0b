// The part of a Unit that its schedule, its `on_failure` and its `max_memory` use.

#include "supervise/unit.hpp"

namespace pillion::supervise {

void Unit::show_schedule(const std::optional<ScheduleStatus>& schedule) {
  if (schedule_ && *schedule_ == schedule) return;
  if (schedule && schedule->last_success_at != 0) status_.succeeded_earlier = true;
  schedule_ = schedule ? std::make_unique<ScheduleStatus>(*schedule) : nullptr;
  has_news_ = true;
  settle();
}

void Unit::warn(const std::string& text) {
  add_note(context_, output_, spec_->name, Lifecycle::Tone::trouble, text, false);
}

std::map<os::Pid, std::vector<os::Pid>> Unit::trees() {
  std::map<os::Pid, std::vector<os::Pid>> all;
  for (auto& [key, replica] : replicas_) {
    if (replica.state().pid) all[*replica.state().pid] = replica.tree();
  }
  return all;
}

void Unit::keep_last_lines() {
  if (!latest_spec_->on_failure) return output_.last_lines.reset();
  if (!output_.last_lines) output_.last_lines = std::make_unique<logs::LastLines>();
}

void Unit::outgrew(const std::string& key, const std::string& size) {
  const ReplicaState& state = replica(key);
  if (state.phase != Phase::alive || state.turn == Turn::due || gate_ != Gate::open) return;
  // To begin a job again would repeat its work, only to end the same way. A child on trial has failed it.
  const bool is_fatal = spec_->is_job() || spec_->is_per_id() || state.turn == Turn::on_trial;
  replicas_.at(key).decide(
      [&](Lifecycle& lifecycle, Instant now) { lifecycle.outgrew(now, size, is_fatal); });
  has_news_ = true;
  if (is_fatal) return settle();
  // A restart would give it the settings at which the last one halted.
  state.is_spared ? replace(key, "max_memory") : restart("max_memory", state.copy);
}

}  // namespace pillion::supervise
