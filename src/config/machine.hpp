#pragma once

#include <vector>

#include "config/config.hpp"
#include "config/problems.hpp"
#include "config/value.hpp"

namespace pillion::config {

/// Looks on this machine for each process's folder, user and programs, and blocks on that. What is missing
/// gets a warning if something that runs earlier may create it, or if `only_warn`.
void check_machine(const Config& config, const std::vector<ProcessValues>& written, bool only_warn,
                   Problems& problems);

}  // namespace pillion::config
