#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace pillion::config {

/// Splits a line at white space, with the quotes and backslashes of a POSIX shell and nothing else of it:
/// "$", "*", "|" and "#" are plain. As in Python's shlex, a backslash before a newline keeps the newline, and
/// in double quotes it escapes only itself and the quote. An error holds nothing of the line.
Result<std::vector<std::string>> split_words(std::string_view line);

}  // namespace pillion::config
