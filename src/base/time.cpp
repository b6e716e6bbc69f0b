#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include "base/text.hpp"

namespace pillion {
namespace {

struct Unit {
  std::string_view name;
  Duration length;
};

constexpr std::array<Unit, 5> units{{{"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}}};

}  // namespace

BootClock::time_point BootClock::now() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return time_point(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
}

Result<Duration> parse_duration(std::string_view text) {
  std::string_view rest = trim(text);
  double seconds = 0;
  do {
    double amount = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), amount, std::chars_format::fixed);
    rest = trim({end, rest.end()});
    const auto* unit = std::ranges::find_if(units, [&](const Unit& u) { return rest.starts_with(u.name); });
    if (error != std::errc{} || !std::isfinite(amount) || amount < 0 || unit == units.end()) {
      return fail("\"{}\" is not a duration; write a number and a unit, such as 250ms, 5s, 2m or 1h",
                  excerpt(text));
    }
    seconds += amount * to_seconds(unit->length);
    rest = trim(rest.substr(unit->name.size()));
  } while (!rest.empty());
  if (seconds > to_seconds(366 * 24h))
    return fail("\"{}\" is longer than the limit of a year", excerpt(text));
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

std::string format_duration(Duration duration) {
  duration = std::max(duration, Duration::zero());
  if (duration < 1s) return format("{}ms", duration / 1ms);
  if (duration < 1min) return format("{:g}s", static_cast<double>(duration / 100ms) / 10);
  std::size_t largest = units.size() - 1;
  while (duration < units[largest].length) --largest;
  const Unit& major = units[largest];
  const Unit& minor = units[largest - 1];
  const auto rest = duration % major.length / minor.length;
  return format("{}{}", duration / major.length, major.name) +
         (rest == 0 ? "" : format("{}{}", rest, minor.name));
}

std::string format_timestamp(WallTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const Duration clock = time - day;
  return format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", static_cast<int>(date.year()),
                static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock / 1h,
                clock % 1h / 1min, clock % 1min / 1s, clock % 1s / 1us);
}

std::uint64_t nanoseconds_of(std::string_view timestamp) {
  const auto number = [&](std::size_t at, std::size_t size) {
    return parse_integer<unsigned>(timestamp.substr(at, size)).value_or(0);
  };
  const std::chrono::sys_days day = std::chrono::year(static_cast<int>(number(0, 4))) /
                                    std::chrono::month(number(5, 2)) / std::chrono::day(number(8, 2));
  const auto time =
      day + (number(11, 2) * 1h) + (number(14, 2) * 1min) + (number(17, 2) * 1s) + (number(20, 6) * 1us);
  return static_cast<std::uint64_t>(std::max<std::int64_t>(time.time_since_epoch() / 1us, 0)) * 1000;
}

}  // namespace pillion
