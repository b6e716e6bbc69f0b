#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace pillion::config {

/// How commands name one copy of a process: "web.2".
struct CopyName {
  std::string_view process;
  unsigned number;

  /// The numbers, up to `count`, of the copies that a pattern such as "web.*" stands for.
  static std::vector<unsigned> fitting(const std::string& pattern, const std::string& process,
                                       unsigned count) {
    const std::size_t dot = pattern.rfind('.');
    std::vector<unsigned> numbers;
    if (dot == std::string::npos || !matches_name(pattern.substr(0, dot), process)) return numbers;
    for (unsigned number = 1; number <= count; ++number) {
      if (matches_name(pattern.substr(dot + 1), std::to_string(number))) numbers.push_back(number);
    }
    return numbers;
  }

  static std::optional<CopyName> parse(std::string_view text) {
    const std::size_t dot = text.rfind('.');
    const auto number = dot == std::string_view::npos ? 0 : parse_integer<unsigned>(text.substr(dot + 1));
    return number > 0U ? std::optional(CopyName{text.substr(0, dot), *number}) : std::nullopt;
  }
};

}  // namespace pillion::config
