#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "base/time.hpp"

namespace pillion {

class Timer;

/// All that decision code knows of time and chance. The event loop is one; tests have a fake one.
/// It outlives its timers, and everything here happens on its thread.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  virtual Instant now() const = 0;
  virtual WallTime wall_time() const = 0;

  /// Uniform in [0, 1). For jitter, never for secrets.
  virtual double chance() = 0;

 protected:
  std::optional<Instant> next_due() const;

  /// Fires, in order, the timers that are due and were set before this call.
  void fire_due();

 private:
  friend class Timer;
  using Key = std::pair<Instant, std::uint64_t>;

  std::map<Key, Timer*> timers_;
  std::uint64_t timers_set_ = 0;
};

/// Calls its action once each time it is set. Setting it again, cancelling it or destroying it
/// withdraws the call, so an action may safely capture the timer's owner, and may destroy it.
class Timer {
 public:
  Timer(Scheduler& scheduler, std::function<void()> action);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  /// Sets the timer, or cancels it when there is no deadline.
  void at(std::optional<Instant> when);
  void after(Duration delay) { at(scheduler_.now() + delay); }
  /// On the loop's next turn: the way to leave a callback before acting.
  void soon();
  void cancel();
  bool pending() const { return key_.has_value(); }

 private:
  friend class Scheduler;

  Scheduler& scheduler_;
  std::function<void()> action_;
  std::optional<Scheduler::Key> key_;
};

}  // namespace pillion
