#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace pillion::core {

/// Core shows a worker as inactive the moment an interval passes without a beat.
inline Duration regular_delay(Duration interval) { return interval * 9 / 10; }

/// When the next beat is due. It counts from the end of the last, so a slow Core gets fewer, not more.
class Pace {
 public:
  Pace(Duration interval, Instant first) : interval_(interval), regular_(first), early_(first) {}

  void settle(Instant sent, Instant now, bool succeeded) {
    constexpr Duration shortest_pause = 50ms;

    regular_ = now + regular_delay(interval_);
    early_ =
        succeeded && succeeded_ ? std::min(now + std::max(shortest_pause, now - sent), regular_) : regular_;
    succeeded_ = succeeded;
  }

  Instant next(bool urgent) const { return urgent ? early_ : regular_; }

 private:
  Duration interval_;
  Instant regular_;
  Instant early_;
  bool succeeded_ = true;
};

}  // namespace pillion::core
