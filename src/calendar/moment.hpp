#pragma once

#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"

namespace pillion::calendar {

/// A past time as people write it: an age such as "12h", RFC 3339, or in the local zone "2027-01-02 22:00",
/// "2027-01-02", "today", "yesterday", or "22:00" for the last time that clocks showed that.
Result<WallTime> parse_moment(std::string_view text, WallTime now);

}  // namespace pillion::calendar
