#pragma once

#include <unistd.h>

#include <string_view>

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

/// How a command ends. Each gives the exit status.
namespace pillion::cli {

inline int complain(const Error& error, int status = 1) {
  for (const std::string_view line : split(error.message, '\n')) log::error("{}", line);
  return status;
}

inline int print(std::string_view text) {
  const Result<> written = write_all(STDOUT_FILENO, text);
  return written ? 0 : complain(written.error());
}

inline int print_or_complain(const Result<std::string>& result) {
  return result ? print(*result) : complain(result.error());
}

}  // namespace pillion::cli
