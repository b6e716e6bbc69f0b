#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.hpp"

namespace pillion::config {

struct ShellWord {
  std::size_t offset = 0;  ///< Where it begins in the script.
  /// Without its quotes, and with each $NAME replaced. It ends early at anything that only the shell knows.
  std::string text{};
  bool complete = true;  ///< `text` did not end early.
  bool uses_variable = false;
};

/// A simple command, without its redirections.
struct ShellCommand {
  std::string_view joined_by = ";";  ///< What stands before it: ";", "&", "&&", "||" or "|".
  bool after_keyword = false;        ///< Such as `then`, `done` or `!`.
  bool in_background = false;
  std::vector<std::string_view> assigned{};  ///< The names of the variables that are set before its words.
  std::vector<ShellWord> words{};
};

/// The simple commands of a script, in the order written, also those inside `if`, loops and braces.
/// Nothing for a script with syntax that shells differ on or that this does not follow: parentheses,
/// here-documents, `case` and `[[`.
std::optional<std::vector<ShellCommand>> split_script(std::string_view script, const Environment& variables);

}  // namespace pillion::config
