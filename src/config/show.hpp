#pragma once

#include <concepts>
#include <map>
#include <string>
#include <vector>

#include "config/config.hpp"

/// Values as TOML, for `pillion check`. An unset value shows as nothing.
namespace pillion::config {

/// In quotes, if it needs them.
std::string toml_key(const std::string& key);

std::string show(const std::string& text);
std::string show(Duration duration);
std::string show(const Url& url);
std::string show(const HostPort& address);
std::string show(const Command& command);
std::string show(const std::map<std::string, std::string>& table);
/// The names alone: a value may be a secret.
std::string show(const Environment& variables);
std::string show(bool truth);
std::string show_signal(int number);

template <std::integral Number>
std::string show(Number number) {
  return std::to_string(number);
}

template <typename Enum>
  requires std::is_enum_v<Enum>
std::string show(Enum value) {
  return show(std::string(name_of(value)));
}

template <typename Item>
std::string show(const std::vector<Item>& items) {
  std::string text;
  for (const Item& item : items) {
    const std::string shown = show(item);
    text += (text.empty() ? "[" : ", ") + (shown.empty() ? "\"\"" : shown);
  }
  return text.empty() ? text : text + ']';
}

/// Every setting that is in effect, in the layout of pillion.toml, with secrets and variables' values hidden.
/// A schedule has its next three times after `from`.
std::string show_plan(const Config& config, std::chrono::sys_seconds from);

}  // namespace pillion::config
