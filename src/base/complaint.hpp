#pragma once

#include <optional>
#include <utility>

#include "base/time.hpp"

namespace pillion {

/// Decides when the failure of one thing is worth saying: at first, for another cause, and again after a
/// recovery. One that comes and goes is said three times, and from then on once a minute at most.
class Complaint {
 public:
  /// Call at each failure, with its errno. True if the caller is to say it now.
  bool is_news(int cause, Instant now) {
    if (said_ == cause || (times_said_ >= 3 && now - last_said_ < 1min)) return false;
    said_ = cause;
    last_said_ = now;
    ++times_said_;
    return true;
  }

  /// True if the failure that is over was said.
  bool recovered() { return std::exchange(said_, std::nullopt).has_value(); }

 private:
  std::optional<int> said_;
  unsigned times_said_ = 0;
  Instant last_said_;
};

}  // namespace pillion
