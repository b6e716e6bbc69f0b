#pragma once

#include <fmt/base.h>

#include <string>

namespace pillion {

std::string format_packed(fmt::string_view pattern, fmt::format_args args);

struct Formatter {
  template <typename... Args>
  std::string operator()(fmt::format_string<const Args&...> pattern, const Args&... args) const {
    return format_packed(pattern.get(), fmt::make_format_args(args...));
  }
};

/// fmt::format without the cost of compiling it in every file. It is an object, not a function, so that an
/// argument from namespace std does not bring std::format into the call.
inline constexpr Formatter format{};

}  // namespace pillion
