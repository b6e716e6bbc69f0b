#pragma once

#include <fmt/base.h>

#include <string>

namespace pillion {

std::string format_packed(fmt::string_view pattern, fmt::format_args args);

/// fmt::format without the cost of compiling it in every file.
template <typename... Args>
std::string format(fmt::format_string<const Args&...> pattern, const Args&... args) {
  return format_packed(pattern.get(), fmt::make_format_args(args...));
}

}  // namespace pillion
