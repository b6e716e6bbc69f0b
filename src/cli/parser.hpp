#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "cli/command.hpp"

/// The only code that calls CLI11.
namespace pillion::cli {

/// Reads the words after the command's name. `--help` comes back as the flag "help", with no further check.
Result<Arguments> parse(const Command& command, std::vector<std::string> words);

std::string help_for(const Command& command);

}  // namespace pillion::cli
