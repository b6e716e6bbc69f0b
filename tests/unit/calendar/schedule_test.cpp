#include <doctest/doctest.h>

#include <vector>

#include "calendar/zone.hpp"

namespace pillion::calendar {
namespace {

using Texts = std::vector<std::string>;

Texts times(std::string_view text, const std::string& zone_name, const std::string& from, int count = 2) {
  const Zone zone = Zone::named(zone_name).value();
  Texts all;
  std::optional<Time> time = parse_time(from).value();
  while (std::ssize(all) < count && (time = zone.next(parse_schedule(text).value(), *time)))
    all.push_back(zone.text_of(*time));
  return all;
}

TEST_CASE("a fixed time runs once at a change of the clocks, and a star follows the real clock") {
  const std::string zone = "Europe/Berlin";
  CHECK(times("15,45 2 * * *", zone, "2027-03-28T00:00:00+01:00") ==
        Texts{"2027-03-28T03:00:00+02:00", "2027-03-29T02:15:00+02:00"});
  CHECK(times("30 2 * * *", zone, "2027-10-31T00:00:00+02:00") ==
        Texts{"2027-10-31T02:30:00+02:00", "2027-11-01T02:30:00+01:00"});
  CHECK(times("30 2 * * *", zone, "2027-10-31T02:10:00+01:00", 1) == Texts{"2027-11-01T02:30:00+01:00"});
  CHECK(times("30 * * * *", zone, "2027-10-31T02:00:00+02:00") ==
        Texts{"2027-10-31T02:30:00+02:00", "2027-10-31T02:30:00+01:00"});
  CHECK(times("*/30 2 * * *", zone, "2027-03-28T00:00:00+01:00", 1) == Texts{"2027-03-29T02:00:00+02:00"});
  CHECK(times("* 2 25-31 3 */7", zone, "2027-01-01T00:00:00Z").empty());
}

TEST_CASE("either day may match, unless one begins with a star") {
  const std::string from = "2027-01-01T12:00:00Z";
  CHECK(times("0 0 13 * Mon", "UTC", from, 3) ==
        Texts{"2027-01-04T00:00:00+00:00", "2027-01-11T00:00:00+00:00", "2027-01-13T00:00:00+00:00"});
  CHECK(times("0 0 29 feb */7", "UTC", from) ==
        Texts{"2032-02-29T00:00:00+00:00", "2060-02-29T00:00:00+00:00"});
  CHECK(times("0 0 31 2 1", "UTC", from, 1) == Texts{"2027-02-01T00:00:00+00:00"});
  for (const char* weekend : {"0 0 * * 6,7", "0 0 * * SAT-SUN", " 0\t0  * * saturday,0 "})
    CHECK(times(weekend, "UTC", from) == Texts{"2027-01-02T00:00:00+00:00", "2027-01-03T00:00:00+00:00"});
}

TEST_CASE("an interval does not depend on when Pillion started") {
  for (const char* from : {"2027-01-01T00:00:00Z", "2027-01-01T00:01:29.9Z"})
    CHECK(times("every 90s", "UTC", from) == Texts{"2027-01-01T00:01:30+00:00", "2027-01-01T00:03:00+00:00"});
}

TEST_CASE("what is no schedule is refused with the cause") {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"0 0 3 * * *", "five fields, not 6"},
      {"0 3 * *", "not 4"},
      {"0 0 31 2 *", "never run"},
      {"0 0 31 4,6 */2", "never run"},
      {"60 * * * *", "minute must be"},
      {"0 24 * * *", "hour must be"},
      {"0 0 0 * *", "day of the month"},
      {"0 0 L * *", "day of the month"},
      {"0 0 * 13 *", "such as jan"},
      {"0 0 * * 8", "day of the week"},
      {"*/0 * * * *", "step"},
      {"*/90 * * * *", "every 90m"},
      {"0 22-2 * * *", "backwards"},
      {"1, * * * *", "comma"},
      {"every 500ms", "whole seconds"},
      {"every", "whole seconds"},
      {"@reboot", "no schedule"},
      {"@nightly", "@daily"},
  };
  for (const auto& [text, cause] : cases) {
    const auto schedule = parse_schedule(text);
    REQUIRE(!schedule);
    CHECK_MESSAGE(schedule.error().message.contains(cause), schedule.error().message);
  }
}

TEST_CASE("an unknown zone is an error, and a name is no path") {
  for (const char* name :
       {"Europe/Berlim", "/etc/localtime", "../zoneinfo/UTC", "libc:UTC", "Europe", "CEST"})
    CHECK(!Zone::named(name));
}

}  // namespace
}  // namespace pillion::calendar
