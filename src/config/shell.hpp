#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/config.hpp"

/// What Pillion needs to know of a command that is a string for /bin/sh. Wherever it cannot be sure what a
/// script means, it leaves the script alone.
namespace pillion::config {

/// The script with `exec` before its last program, if the shell would only have waited for that one.
/// `variables` are those that the shell will get.
std::string with_exec(std::string_view script, const Environment& variables);

/// Whether the script sets a trap and then uses `wait`, as one does that passes signals on by itself.
bool stops_its_own_programs(std::string_view script);

/// dash drops a variable such as `app.name`, whose name is no identifier. This gives the script in a form
/// that takes those of `own` to its programs, under other names that it adds to `variables`.
std::string carrying_variables(std::string_view script, const Environment& own, Environment& variables);

/// The names in `own` that the shell drops and that `carrying_variables` cannot save.
std::vector<std::string> variables_lost(std::string_view script, const Environment& own);

/// The programs that the script needs from the folder and PATH that it starts with, in order.
std::vector<std::string> programs_in(std::string_view script);

/// The words of the first command that does the script's work, as far as they are known. Empty if none is
/// found.
std::vector<std::string> main_command_of(std::string_view script);

}  // namespace pillion::config
