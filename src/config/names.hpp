#pragma once

#include <string>
#include <vector>

namespace pillion::config {

/// A valid process name: the program's, or the script's or module's if the program is an interpreter.
std::string default_process_name(const std::vector<std::string>& command);

std::string host_name();

}  // namespace pillion::config
