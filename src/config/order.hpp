#pragma once

#include <vector>

#include "config/config.hpp"
#include "config/problems.hpp"

namespace pillion::config {

/// Reports the names in `after` that no process has, and each cycle. The two lists are in the same order.
void check_order(const std::vector<Process>& processes, const std::vector<ProcessValues>& written,
                 Problems& problems);

}  // namespace pillion::config
