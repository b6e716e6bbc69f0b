#include "calendar/schedule.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/time.hpp"

namespace pillion::calendar {
namespace {

struct Field {
  std::string_view title;
  unsigned least;
  unsigned most;
  std::bitset<64> Schedule::* member;
  std::string_view names{};  ///< From `least` on.
};

constexpr std::array<Field, 5> cron_fields{{
    {"minute", 0, 59, &Schedule::minutes},
    {"hour", 0, 23, &Schedule::hours},
    {"day of the month", 1, 31, &Schedule::days},
    {"month", 1, 12, &Schedule::months,
     "january february march april may june july august september october november december"},
    {"day of the week", 0, 7, &Schedule::weekdays,
     "sunday monday tuesday wednesday thursday friday saturday"},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> nicknames{{
    {"@hourly", "0 * * * *"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
}};

Result<unsigned> value_in(const Field& field, std::string_view word) {
  if (const auto number = parse_integer<unsigned>(word); number >= field.least && number <= field.most)
    return *number;
  unsigned value = field.least;
  for (const std::string_view name : split(field.names, ' ')) {
    if (word.size() >= 3 && name.starts_with(word)) return value;
    ++value;
  }
  return fail("the {} must be from {} to {}{}", field.title, field.least, field.most,
              field.names.empty() ? "" : format(", or a name such as {}", field.names.substr(0, 3)));
}

/// "*", "5" or "1-5", with or without a step such as "/2".
Result<> add_term(const Field& field, std::string_view term, std::bitset<64>& values) {
  const std::size_t slash = term.find('/');
  const bool has_step = slash != std::string_view::npos;
  const unsigned step = has_step ? parse_integer<unsigned>(term.substr(slash + 1)).value_or(0) : 1;
  if (step == 0 || step > field.most + 1) {
    return fail("the step of the {} must be from 1 to {}; for a longer interval, write one such as every 90m",
                field.title, field.most + 1);
  }

  const std::string_view range = term.substr(0, slash);
  const std::size_t dash = range.find('-');
  const Result<unsigned> first = range == "*" ? field.least : value_in(field, range.substr(0, dash));
  Result<unsigned> last = range == "*" || has_step ? field.most : first;
  if (dash != std::string_view::npos) last = value_in(field, range.substr(dash + 1));
  if (!first || !last) return std::unexpected(first ? last.error() : first.error());
  if (field.member == &Schedule::weekdays && *last == 0 && *first > 0) last = 7;
  if (*last < *first)
    return fail("a range of the {} runs backwards; write two, with a comma between them", field.title);

  for (unsigned value = *first; value <= *last; value += step) values.set(value);
  return {};
}

bool has_a_date(const Schedule& schedule) {
  constexpr std::array<unsigned, 13> lengths{0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  for (unsigned month = 1; month <= 12; ++month) {
    if (schedule.months[month] && (schedule.days << (63 - lengths.at(month))).any()) return true;
  }
  return !schedule.needs_both_days;
}

Result<Schedule> parse_cron(const std::vector<std::string_view>& words) {
  if (words.size() != cron_fields.size()) {
    return fail("write five fields, not {}: minute, hour, day of the month, month and day of the week{}",
                words.size(), words.size() == 6 ? "; for seconds, write an interval such as every 30s" : "");
  }
  Schedule schedule{.needs_both_days = words[2].starts_with('*') || words[4].starts_with('*'),
                    .has_fixed_time = !words[0].starts_with('*') && !words[1].starts_with('*')};
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Field& field = cron_fields.at(at);
    const auto terms = split(words[at], ',');
    if (std::ssize(terms) != std::ranges::count(words[at], ',') + 1)
      return fail("the {} has a comma with nothing beside it; leave no space in a list", field.title);
    for (const std::string_view term : terms) {
      if (const Result<> added = add_term(field, term, schedule.*field.member); !added)
        return std::unexpected(added.error());
    }
  }
  if (schedule.weekdays[7]) schedule.weekdays.set(0);
  if (!has_a_date(schedule)) return fail("it would never run, since none of those months has such a day");
  return schedule;
}

Result<Schedule> parse_interval(const std::vector<std::string_view>& words) {
  const Duration interval = words.size() == 2 ? parse_duration(words[1]).value_or(0s) : 0s;
  if (interval < 1s || interval % 1s != 0s)
    return fail("write an interval of whole seconds, from every 1s to every 365d");
  return Schedule{.every = std::chrono::floor<std::chrono::seconds>(interval)};
}

}  // namespace

Result<Schedule> parse_schedule(std::string_view text) {
  std::string plain = lower_case(trim(text));
  std::ranges::replace(plain, '\t', ' ');
  for (const auto& [nickname, fields] : nicknames) {
    if (plain == nickname) return parse_cron(split(fields, ' '));
  }
  const auto words = split(plain, ' ');
  if (plain.starts_with("every")) return parse_interval(words);
  if (plain == "@reboot") return fail("a job with no schedule runs when Pillion starts; remove this");
  if (plain.starts_with('@'))
    return fail("write @hourly, @daily, @weekly, @monthly, @yearly, or an interval such as every 90s");
  return parse_cron(words);
}

}  // namespace pillion::calendar
