#include "base/scheduler.hpp"

namespace pillion {

std::optional<Instant> Scheduler::next_due() const {
  if (timers_.empty()) return std::nullopt;
  return timers_.begin()->first.first;
}

void Scheduler::fire_due() {
  // A timer that sets itself again waits for the next call, so that it cannot starve I/O.
  const std::uint64_t set_before = timers_set_;
  const Instant time = now();
  while (!timers_.empty()) {
    const auto [key, timer] = *timers_.begin();
    if (key.first > time || key.second >= set_before) return;
    timer->cancel();
    const auto action = timer->action_;  // The action may destroy its timer.
    action();
  }
}

Timer::Timer(Scheduler& scheduler, std::function<void()> action)
    : scheduler_(scheduler), action_(std::move(action)) {}

void Timer::at(std::optional<Instant> when) {
  if (key_ && key_->first == when) return;
  cancel();
  if (!when) return;
  key_ = scheduler_.timers_.emplace(Scheduler::Key{*when, scheduler_.timers_set_++}, this).first->first;
}

void Timer::soon() {
  const Instant time = scheduler_.now();
  if (!key_ || key_->first > time) at(time);
}

void Timer::cancel() {
  if (key_) scheduler_.timers_.erase(*key_);
  key_.reset();
}

}  // namespace pillion
