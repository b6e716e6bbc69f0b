#pragma once

#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"

namespace pillion::calendar {

/// Which end of a whole day is meant.
enum class Edge { start, end };

/// A past time as people write it: an age such as "12h", RFC 3339, or in the local zone "2027-01-02 22:00",
/// "2027-01-02", "today", "yesterday", or "22:00" for the last time that clocks showed that.
Result<WallTime> parse_moment(std::string_view text, WallTime now, Edge edge = Edge::start);

}  // namespace pillion::calendar
