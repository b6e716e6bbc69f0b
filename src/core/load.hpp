#pragma once

#include <cstddef>

namespace pillion::core {

/// An amount of log entries, and of the JSON that they take.
struct Load {
  std::size_t entries = 0;
  std::size_t bytes = 0;

  /// In either measure.
  bool reaches(const Load& limit) const { return entries >= limit.entries || bytes >= limit.bytes; }

  Load& operator+=(const Load& more) {
    entries += more.entries;
    bytes += more.bytes;
    return *this;
  }
  Load& operator-=(const Load& less) {
    entries -= less.entries;
    bytes -= less.bytes;
    return *this;
  }
  bool operator==(const Load&) const = default;
};

/// The most that a beat carries. The bytes are those of its whole body.
inline constexpr Load full_batch{5000, std::size_t{1} << 20U};

}  // namespace pillion::core
