#pragma once

#include <list>

#include "base/scheduler.hpp"

namespace pillion::test {

/// Things to happen later. Destroying it calls them off.
class Agenda {
 public:
  explicit Agenda(Scheduler& scheduler) : scheduler_(scheduler) {}

  void after(Duration delay, std::function<void()> action) {
    const auto slot = timers_.emplace(timers_.end());
    slot->emplace(scheduler_, [this, slot, action = std::move(action)] {
      timers_.erase(slot);
      action();
    });
    (*slot)->after(delay);
  }
  void clear() { timers_.clear(); }

 private:
  Scheduler& scheduler_;
  std::list<std::optional<Timer>> timers_;
};

}  // namespace pillion::test
