#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace pillion::core {

/// Core shows a worker as inactive the moment an interval, in whole seconds, passes without a beat. The next
/// one may have to wait behind those of other workers.
inline Duration regular_delay(Duration interval) {
  return std::min<Duration>(interval * 9 / 10, std::chrono::ceil<std::chrono::seconds>(interval) - 500ms);
}

/// When the next beat is due. It counts from the end of the last, so a slow Core gets fewer, not more.
class Pace {
 public:
  Pace(Duration interval, Instant first) : interval_(interval), regular_(first), soonest_(first) {}

  /// Core gets as long a rest as the beat took of its time. A failure that lines may have caused is none.
  void settle(Instant now, Duration core_time, bool is_outage) {
    constexpr Duration shortest_pause = 50ms;
    regular_ = now + regular_delay(interval_);
    soonest_ = is_outage ? now : std::min(now + std::max(shortest_pause, core_time), regular_);
    good_beats_ = is_outage ? 0 : std::min(good_beats_ + 1, 2);
  }

  /// A recovering Core gets no burst.
  Instant next(bool urgent) const { return urgent && good_beats_ == 2 ? soonest_ : regular_; }

  /// For a Pillion that is waiting to exit.
  Instant soonest() const { return soonest_; }

 private:
  Duration interval_;
  Instant regular_;
  Instant soonest_;
  int good_beats_ = 2;
};

}  // namespace pillion::core
