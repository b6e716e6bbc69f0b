#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace pillion {

/// `first`, doubled for each earlier failure up to `cap`, less up to a quarter by `chance` in [0, 1).
inline Duration backoff_delay(Duration first, Duration cap, unsigned earlier_failures, double chance) {
  Duration delay = first;
  for (; earlier_failures > 0 && delay < cap; --earlier_failures) delay *= 2;
  return std::chrono::duration_cast<Duration>(std::min(delay, cap) * (1 - (chance / 4)));
}

}  // namespace pillion
