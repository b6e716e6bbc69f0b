#pragma once

#include <cerrno>
#include <expected>
#include <string>
#include <string_view>

#include "base/format.hpp"

namespace pillion {

/// An expected failure, worded for the person who has to mend it.
struct Error {
  std::string message;
  int code = 0;  ///< The errno behind it, if any.
};

template <typename T = void>
using Result = std::expected<T, Error>;

template <typename... Args>
std::unexpected<Error> fail(fmt::format_string<const Args&...> pattern, const Args&... args) {
  return std::unexpected(Error{format(pattern, args...)});
}

/// "context: No such file or directory".
std::unexpected<Error> fail_errno(std::string_view context, int code = errno);

}  // namespace pillion
