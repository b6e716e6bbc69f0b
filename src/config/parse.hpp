#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/text.hpp"
#include "config/config.hpp"
#include "config/value.hpp"

/// From what was written to what it means. An error says what to write instead, and never repeats the value.
namespace pillion::config::parse {

/// The items of a list, or the pieces of one text with commas.
std::vector<std::string> listed(const Value& value);

Result<bool> boolean(const Value& value);
Result<std::string> label(const Value& value);  ///< Printable, on one line.
Result<std::string> path(const Value& value);
Result<std::string> path_or_none(const Value& value);  ///< Empty for "none".
Result<std::vector<std::string>> paths(const Value& value);
Result<Duration> duration(const Value& value);
Result<Duration> positive_duration(const Value& value);
Result<int> signal(const Value& value);
Result<std::vector<int>> exit_codes(const Value& value);

template <typename Number>
Result<Number> integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto parsed = parse_integer<std::int64_t>(trim(text));
  if (!parsed || *parsed < least || *parsed > most)
    return fail("write a whole number from {} to {}", least, most);
  return static_cast<Number>(*parsed);
}

template <typename Number, std::int64_t least, std::int64_t most>
Result<Number> number(const Value& value) {
  return integer<Number>(value.text(), least, most);
}

/// One of the enum's `names_of`.
template <typename Enum>
Result<Enum> word(const Value& value) {
  if (const auto named = value_named<Enum>(lower_case(trim(value.text())))) return *named;
  const auto known = names_of(Enum{});
  return fail("write {} or {}", join({known.begin(), known.end() - 1}, ", "), known.back());
}

Result<std::string> process_name(const Value& value);
Result<std::vector<std::string>> process_names(const Value& value);
Result<std::string> user(const Value& value);
Result<std::vector<std::string>> variable_names(const Value& value);
Result<Environment> variables(const Value& value);
Result<Command> command(const Value& value);

Result<Url> base_url(const Value& value);
Result<Url> advertise_url(const Value& value);
Result<HostPort> listen_address(const Value& value);
Result<HostPort> exposed_address(const Value& value);
Result<std::string> child_url(const Value& value);      ///< May hold $PORT.
Result<std::string> child_address(const Value& value);  ///< Likewise.
/// A URL, tcp://HOST:PORT or a command. Nothing for "notify".
Result<std::optional<Action>> probe(const Value& value);

Result<std::vector<std::string>> namespaces(const Value& value);
Result<std::string> pinboard_env(const Value& value);
Result<std::string> pinboard_hostname(const Value& value);
Result<std::map<std::string, std::string>> pinboard_envs(const Value& value);

}  // namespace pillion::config::parse

namespace pillion::config {

/// "TERM", "sigterm" or "15".
std::optional<int> signal_number(std::string_view name);

/// With every $PORT and ${PORT} replaced.
std::string with_port(std::string text, std::string_view port);

}  // namespace pillion::config
