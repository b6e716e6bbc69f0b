#pragma once

#include <algorithm>
#include <random>

#include "base/scheduler.hpp"

namespace pillion::test {

/// A clock that moves only when told, with seeded chance.
class FakeScheduler final : public Scheduler {
 public:
  explicit FakeScheduler(std::uint64_t seed = 1) : random_(seed) {}

  Instant now() const override { return now_; }
  WallTime wall_time() const override { return wall_at_boot_ + now_.time_since_epoch(); }
  double chance() override { return static_cast<double>(random_() >> 11U) * 0x1p-53; }

  /// Moves the clock, firing each timer at its own time.
  void advance(Duration duration) {
    const Instant end = now_ + duration;
    for (auto due = next_due(); due && *due <= end; due = next_due()) {
      now_ = std::max(now_, *due);
      fire_due();
    }
    now_ = end;
  }

  /// Fires what is due now.
  void settle() { advance(Duration::zero()); }

  /// Moves the clock with no timer firing, as for a frozen process.
  void freeze_for(Duration duration) { now_ += duration; }

  void step_wall_clock(Duration step) { wall_at_boot_ += step; }

  /// True when no timer is set: the real loop would sleep for good.
  bool idle() const { return !next_due(); }

 private:
  Instant now_{1h};
  WallTime wall_at_boot_{1'800'000'000s};
  std::mt19937_64 random_;
};

}  // namespace pillion::test
