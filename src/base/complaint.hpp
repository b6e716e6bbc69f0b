#pragma once

#include <optional>
#include <utility>

#include "base/time.hpp"

namespace pillion {

/// Keeps a recurring failure from flooding the log. It is logged the first time, when its cause changes, and
/// when it returns after a recovery. After three such messages, there is one a minute at most.
class Complaint {
 public:
  /// Call at each failure, with its errno. True if the caller should log it now.
  bool is_news(int cause, Instant now) {
    if (said_ == cause || (times_said_ >= 3 && now - last_said_ < 1min)) return false;
    said_ = cause;
    last_said_ = now;
    ++times_said_;
    return true;
  }

  /// Call at each success. True if that ends a failure that was logged.
  bool recovered() { return std::exchange(said_, std::nullopt).has_value(); }

 private:
  std::optional<int> said_;
  unsigned times_said_ = 0;
  Instant last_said_;
};

}  // namespace pillion
