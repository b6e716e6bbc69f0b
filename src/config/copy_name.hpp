#pragma once

#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace pillion::config {

/// How commands name one copy of a process: "web.2".
struct CopyName {
  std::string_view process;
  unsigned number;

  static std::optional<CopyName> parse(std::string_view text) {
    const std::size_t dot = text.rfind('.');
    const auto number = dot == std::string_view::npos ? 0 : parse_integer<unsigned>(text.substr(dot + 1));
    return number > 0U ? std::optional(CopyName{text.substr(0, dot), *number}) : std::nullopt;
  }
};

}  // namespace pillion::config
