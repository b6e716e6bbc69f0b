#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "logs/records.hpp"

namespace pillion::logs {

/// Higher numbers, from a file's name or another program, are refused, so that counting on cannot overflow.
inline constexpr LineNumber highest_line = LineNumber{1} << 62U;

/// Consecutive lines of one process that are kept, and dropped, together.
struct Extent {
  LineNumber first = 0;
  LineNumber end = 0;
  std::uint64_t bytes = 0;
  std::uint64_t position = 0;  ///< The bytes of all the process's records before it.
};

/// An extent in memory. Once another thread may see the text, it no longer changes.
struct Block : Extent {
  std::shared_ptr<std::string> text{};

  static Block copy_of(const LineRange& range, std::uint64_t position = 0) {
    return {{range.first, range.end, range.records.size(), position},
            std::make_shared<std::string>(range.records)};
  }

  LineRange range() const { return {first, end, text ? *text : std::string_view()}; }
};

enum class Direction { forward, backward };

/// Of extents in order, the first with lines from `at` on, or the last with lines below `at`; else null.
template <typename Extents>
const Extents::value_type* nearest(const Extents& extents, LineNumber at, Direction direction) {
  if (direction == Direction::forward) {
    const auto found = std::ranges::upper_bound(extents, at, {}, &Extent::end);
    return found == extents.end() ? nullptr : &*found;
  }
  const auto beyond = std::ranges::lower_bound(extents, at, {}, &Extent::first);
  return beyond == extents.begin() ? nullptr : &*std::prev(beyond);
}

/// The lines of a range that lie next to `at` in that direction: about `max_bytes`, and at least one.
inline LineRange slice(const LineRange& range, LineNumber at, Direction direction, std::size_t max_bytes) {
  return direction == Direction::forward ? range.from(at).head(max_bytes) : range.below(at).tail(max_bytes);
}

}  // namespace pillion::logs
