#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "config/config.hpp"
#include "config/value.hpp"

/// From what was written to what it means. An error says what to write instead, and never repeats the value.
namespace pillion::config::parse {

Result<bool> boolean(const Value& value);
Result<std::string> label(const Value& value);  ///< Printable, on one line.
Result<std::string> path(const Value& value);
Result<std::string> path_or_none(const Value& value);  ///< Empty for "none".
Result<std::vector<std::string>> paths(const Value& value);
Result<Duration> duration(const Value& value);
Result<Duration> positive_duration(const Value& value);
Result<std::int64_t> number(std::string_view text, std::int64_t least, std::int64_t most);
Result<int> signal(const Value& value);
Result<std::vector<int>> exit_codes(const Value& value);

Result<std::string> process_name(const Value& value);
Result<std::vector<std::string>> process_names(const Value& value);
Result<std::string> user(const Value& value);
Result<std::vector<std::string>> variable_names(const Value& value);
Result<Environment> variables(const Value& value);
Result<Command> command(const Value& value);

Result<Url> base_url(const Value& value);
Result<Url> advertise_url(const Value& value);
Result<HostPort> listen_address(const Value& value);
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
