#include "calendar/moment.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

namespace pillion::calendar {
namespace {

TEST_CASE("a past time is read as people write it, in the local zone") {
  ::setenv("TZ", "Europe/Berlin", 1);
  const WallTime now(1'798'880'400s);
  REQUIRE(format_timestamp(now) == "2027-01-02T09:00:00.000000Z");
  const auto read = [&](std::string_view text) {
    return format_timestamp(parse_moment(text, now).value()).substr(0, 21);
  };
  CHECK(read("12h") == "2027-01-01T21:00:00.0");
  CHECK(read("22:00") == "2027-01-01T21:00:00.0");
  CHECK(read("06:30:15") == "2027-01-02T05:30:15.0");
  CHECK(read("today") == "2027-01-01T23:00:00.0");
  CHECK(read("yesterday") == "2026-12-31T23:00:00.0");
  CHECK(read("2026-07-01") == "2026-06-30T22:00:00.0");
  CHECK(read(" 2026-07-01 12:00 ") == "2026-07-01T10:00:00.0");
  CHECK(read("2026-07-01T12:00:00.500000Z") == "2026-07-01T12:00:00.5");
  CHECK(read("2026-07-01T12:00-05:00") == "2026-07-01T17:00:00.0");
  CHECK(format_timestamp(parse_moment("2026-07-01", now, Edge::end).value()) ==
        "2026-07-01T21:59:59.999999Z");
  for (const char* text :
       {"", "12", "25:00", "2026-02-30", "last night", "infinite-future", "0001-01-01", "-1h"})
    CHECK_FALSE(parse_moment(text, now));
  ::unsetenv("TZ");
}

}  // namespace
}  // namespace pillion::calendar
