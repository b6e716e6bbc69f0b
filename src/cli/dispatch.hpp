#pragma once

#include <string>
#include <vector>

namespace pillion::cli {

/// Runs the command that the program's arguments name. Gives the exit status.
int dispatch(std::vector<std::string> words);

}  // namespace pillion::cli
