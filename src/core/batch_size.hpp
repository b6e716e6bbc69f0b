#pragma once

#include <cstddef>

namespace pillion::core {

/// An amount of log entries, and of the JSON that they take.
struct BatchSize {
  std::size_t entries = 0;
  std::size_t bytes = 0;

  /// In either measure.
  bool reaches(const BatchSize& limit) const { return entries >= limit.entries || bytes >= limit.bytes; }

  BatchSize& operator+=(const BatchSize& more) {
    entries += more.entries;
    bytes += more.bytes;
    return *this;
  }
  BatchSize& operator-=(const BatchSize& less) {
    entries -= less.entries;
    bytes -= less.bytes;
    return *this;
  }
  bool operator==(const BatchSize&) const = default;
};

/// The most that a beat carries. The bytes are those of its whole body.
inline constexpr BatchSize full_batch{5000, std::size_t{1} << 20U};

}  // namespace pillion::core
