#pragma once

#include <bitset>
#include <chrono>
#include <string_view>

#include "base/result.hpp"

namespace pillion::calendar {

/// A cron expression, or an interval.
struct Schedule {
  /// If not zero, it is due at each multiple of this since 1970, and the rest does not count.
  std::chrono::seconds every{};

  std::bitset<64> minutes{};
  std::bitset<64> hours{};
  std::bitset<64> days{};
  std::bitset<64> months{};
  std::bitset<64> weekdays{};  ///< 0 is Sunday.
  bool needs_both_days = false;
  bool has_fixed_time = false;  ///< So it runs once when a change of the clocks skips or repeats that time.
};

/// Reads five cron fields, "@daily" and its like, or "every 90s". An error says what to write instead.
Result<Schedule> parse_schedule(std::string_view text);

}  // namespace pillion::calendar
