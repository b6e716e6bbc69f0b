#include "calendar/moment.hpp"

#include <absl/time/time.h>

#include <optional>
#include <string>

#include "base/text.hpp"

namespace pillion::calendar {
namespace {

std::optional<absl::Time> read_date_and_time(std::string text, absl::TimeZone zone) {
  if (text.size() > 10 && text[10] == ' ') text[10] = 'T';
  for (const char* layout :
       {absl::RFC3339_full, "%Y-%m-%d%ET%H:%M%Ez", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d%ET%H:%M"}) {
    if (absl::Time time; absl::ParseTime(layout, text, zone, &time, nullptr)) return time;
  }
  return std::nullopt;
}

std::optional<absl::Time> read_moment(const std::string& text, absl::Time now, Edge edge) {
  const absl::TimeZone zone = absl::LocalTimeZone();
  const absl::CivilDay today = absl::ToCivilDay(now, zone);
  if (text == "now") return now;
  const auto edge_of = [&](absl::CivilDay day) {
    return edge == Edge::start ? absl::FromCivil(day, zone)
                               : absl::FromCivil(day + 1, zone) - absl::Microseconds(1);
  };
  if (text == "today" || text == "yesterday") return edge_of(text == "today" ? today : today - 1);
  if (absl::Time date; !text.contains("infinite") && absl::ParseTime("%Y-%m-%d", text, &date, nullptr))
    return edge_of(absl::ToCivilDay(date, absl::UTCTimeZone()));
  if (const auto age = parse_duration(text)) return now - absl::FromChrono(*age);
  const auto on = [&](absl::CivilDay day) {
    return read_date_and_time(absl::FormatCivilTime(day) + 'T' + text, zone);
  };
  if (const auto time = on(today)) return *time <= now ? time : on(today - 1);
  return read_date_and_time(text, zone);
}

}  // namespace

Result<WallTime> parse_moment(std::string_view text, WallTime now, Edge edge) {
  const auto time = read_moment(std::string(trim(text)), absl::FromChrono(now), edge);
  if (!time || *time < absl::UnixEpoch() || absl::ToCivilYear(*time, absl::UTCTimeZone()).year() > 2200) {
    return fail(
        R"("{}" is not a time; write an age such as 12h, or 22:00, yesterday, "2027-01-02 22:00" or RFC 3339)",
        excerpt(text, 60));
  }
  return absl::ToChronoTime(*time);
}

}  // namespace pillion::calendar
