#pragma once

#include "config/config.hpp"
#include "config/problems.hpp"
#include "config/sources.hpp"

namespace pillion::config {

/// Reports each port that is given twice. It is an error if both would surely hold it at once. Otherwise they
/// may take turns, which gets a warning if `warn_of_turns`.
void check_ports(const Config& config, const Sources& sources, bool warn_of_turns, Problems& problems);

}  // namespace pillion::config
