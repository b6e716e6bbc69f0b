#include "calendar/zone.hpp"

#include <absl/time/time.h>

#include <cstdlib>

#include "base/file.hpp"

namespace pillion::calendar {
namespace {

using absl::CivilMinute;

/// A 29th of February falls on each day of the week within this many years.
constexpr int years_searched = 50;

absl::Time to_absl(Time time) { return absl::FromUnixSeconds(time.time_since_epoch().count()); }

Time from_absl(absl::Time time) { return Time(std::chrono::seconds(absl::ToUnixSeconds(time))); }

bool has_day(const Schedule& schedule, CivilMinute time) {
  const bool has_date = schedule.days[time.day()];
  const bool has_weekday = schedule.weekdays[(static_cast<int>(absl::GetWeekday(time)) + 1) % 7];
  return schedule.needs_both_days ? has_date && has_weekday : has_date || has_weekday;
}

/// The first reading of a clock that matches, from `time` on and before `end`.
std::optional<CivilMinute> first_match(const Schedule& schedule, CivilMinute time, absl::CivilYear end) {
  while (time < end) {
    if (!schedule.months[time.month()]) {
      time = absl::CivilMonth(time) + 1;
    } else if (!has_day(schedule, time)) {
      time = absl::CivilDay(time) + 1;
    } else if (!schedule.hours[time.hour()]) {
      time = absl::CivilHour(time) + 1;
    } else if (!schedule.minutes[time.minute()]) {
      ++time;
    } else {
      return time;
    }
  }
  return std::nullopt;
}

/// A time that is skipped is due at the change, and one that is repeated at its first occurrence.
std::optional<absl::Time> next_fixed(const Schedule& schedule, absl::TimeZone zone, absl::Time after,
                                     absl::CivilYear end) {
  for (auto match = first_match(schedule, absl::ToCivilMinute(after, zone), end); match;
       match = first_match(schedule, *match + 1, end)) {
    const absl::Time time = absl::FromCivil(*match, zone);
    if (time > after) return time;
  }
  return std::nullopt;
}

/// Each moment at which the clock shows a match, found between one change of the clocks and the next.
std::optional<absl::Time> next_shown(const Schedule& schedule, absl::TimeZone zone, absl::Time after,
                                     absl::CivilYear end) {
  for (absl::Time from = after + absl::Seconds(1); true;) {
    const absl::CivilSecond shown = absl::ToCivilSecond(from, zone);
    const auto match = first_match(schedule, CivilMinute(shown + 59), end);
    if (!match) return std::nullopt;
    const absl::Time time = from + absl::Seconds(absl::CivilSecond(*match) - shown);
    absl::TimeZone::CivilTransition change;
    if (!zone.NextTransition(from, &change) || time < zone.At(change.to).trans) return time;
    from = std::max(zone.At(change.to).trans, from + absl::Seconds(1));
  }
}

/// The library would also take a path, and names of its own.
bool is_iana_name(const std::string& name) {
  return !name.starts_with('/') && name.find_first_of(".:") == std::string::npos &&
         !name.starts_with("right/");
}

}  // namespace

struct Zone::Rules {
  absl::TimeZone zone;
};

Result<Zone> Zone::named(const std::string& name) {
  Rules rules;
  if (name.empty()) {
    const char* variable = std::getenv("TZ");  // NOLINT(concurrency-mt-unsafe): nothing sets a variable.
    std::string own = variable ? variable : "/etc/localtime";
    if (own.starts_with(':')) own.erase(0, 1);
    const bool is_utc = own.empty() || (variable == nullptr && !file_exists(own));
    if (!is_utc && !absl::LoadTimeZone(own, &rules.zone))
      return fail("{} is no zone that is installed here; install tzdata, or set timezone",
                  variable ? "$TZ" : own);
  } else if (!is_iana_name(name) || !absl::LoadTimeZone(name, &rules.zone)) {
    if (absl::LoadTimeZone("Europe/Berlin", &rules.zone))
      return fail("no such zone is installed here; write a name such as Europe/Berlin");
    return fail("no time zones are installed here; install tzdata, or name a copy of its folder in $TZDIR");
  }
  return Zone(std::make_shared<const Rules>(rules));
}

std::optional<Time> Zone::next(const Schedule& schedule, Time after) const {
  if (schedule.every.count() > 0) return after - (after.time_since_epoch() % schedule.every) + schedule.every;
  const absl::CivilYear end = absl::ToCivilYear(to_absl(after), rules_->zone) + years_searched;
  const auto find = schedule.has_fixed_time ? next_fixed : next_shown;
  return find(schedule, rules_->zone, to_absl(after), end).transform(&from_absl);
}

std::string Zone::text_of(Time time) const {
  return absl::FormatTime(absl::RFC3339_sec, to_absl(time), rules_->zone);
}

Result<Time> parse_time(const std::string& text) {
  absl::Time time;
  const bool is_read = absl::ParseTime(absl::RFC3339_full, text, &time, nullptr);
  if (!is_read || time < absl::UnixEpoch() || absl::ToCivilYear(time, absl::UTCTimeZone()).year() > 2200)
    return fail("write a time from 1970 to 2200 with its offset, such as 2027-03-28T01:30:00+01:00");
  return from_absl(time);
}

}  // namespace pillion::calendar
