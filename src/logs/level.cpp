#include "logs/level.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "logs/label.hpp"
#include "logs/line_prefix.hpp"

namespace pillion::logs {
namespace {

/// "<3>", or with a facility as in "<131>".
std::optional<Level> syslog_level(std::string_view text) {
  using enum Level;
  constexpr std::array by_severity{fatal, fatal, fatal, error, warning, notice, info, debug};
  const std::size_t end = text.substr(0, 5).find('>');
  const auto priority =
      end == std::string_view::npos ? std::nullopt : parse_integer<unsigned>(text.substr(1, end - 1));
  return priority && *priority < 192 ? std::optional(by_severity[*priority % 8]) : std::nullopt;
}

Declaration declaration_in(std::string_view message) {
  const Labelled labelled(message);
  const std::string_view text = labelled.text;
  std::optional<Level> level;
  if (text.starts_with('{')) level = level_in_json(text);
  if (text.starts_with('<')) level = syslog_level(text);
  if (level) return {level};
  // What looked like a label may be a logger's own brackets, unless it is a number.
  Declaration declared = read_prefix(labelled.copy() ? text : message);
  declared.adds_to_report = declared.adds_to_report || (!declared.level && text.starts_with('\t'));
  return declared;
}

}  // namespace

std::optional<Level> level_named(std::string_view word) {
  using enum Level;
  static constexpr auto words = std::to_array<std::pair<std::string_view, Level>>({
      {"info", info},   {"error", error},   {"warning", warning}, {"warn", warning},     {"debug", debug},
      {"log", info},    {"notice", notice}, {"trace", trace},     {"fatal", fatal},      {"critical", fatal},
      {"crit", fatal},  {"alert", fatal},   {"emerg", fatal},     {"emergency", fatal},  {"panic", fatal},
      {"err", error},   {"severe", error},  {"note", notice},     {"information", info}, {"fine", debug},
      {"finer", trace}, {"finest", trace},  {"inf", info},        {"wrn", warning},      {"dbg", debug},
      {"ftl", fatal},
  });
  const auto is_same_letter = [](char written, char lower) { return (written | 0x20) == lower; };
  for (const auto& [name, level] : words) {
    if (std::ranges::equal(word, name, is_same_letter)) return level;
  }
  return std::nullopt;
}

Level Levels::of(const Record& record) {
  const bool is_err = record.source == Source::err;
  Last& last = last_[is_err ? 1 : 0];
  if (std::exchange(last.is_piece, record.is_piece)) return last.level;
  const Declaration declared = declaration_in(record.message);
  if (declared.adds_to_report && last.is_report) return last.level;
  last.is_report = declared.is_report;
  return last.level = declared.level.value_or(is_err ? Level::error : Level::info);
}

}  // namespace pillion::logs
