#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace pillion {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

/// CLOCK_BOOTTIME: never steps, counts a suspend, and reads the same in every container of a pod.
struct BootClock {
  using duration = Duration;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<BootClock>;
  static constexpr bool is_steady = true;
  static time_point now();
};

/// The type of every deadline.
using Instant = BootClock::time_point;

/// For timestamps only.
using WallTime = std::chrono::system_clock::time_point;

/// Reads "250ms", "1.5s", "2m", "1h", "1d" or "1m30s". The unit is required; the limit is a year.
Result<Duration> parse_duration(std::string_view text);

/// A short form that `parse_duration` reads: "250ms", "1.5s", "2m5s", "3h10m".
std::string format_duration(Duration duration);

/// RFC 3339 in UTC, always `timestamp_size` bytes: "2027-01-02T09:10:55.123456Z".
std::string format_timestamp(WallTime time);
inline constexpr std::size_t timestamp_size = 27;

/// The nanoseconds since 1970 of a text that has the shape of `format_timestamp`'s.
std::uint64_t nanoseconds_of(std::string_view timestamp);

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace pillion
