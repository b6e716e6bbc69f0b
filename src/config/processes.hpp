#pragma once

#include <vector>

#include "config/config.hpp"
#include "config/problems.hpp"
#include "config/request.hpp"
#include "config/sources.hpp"

namespace pillion::config {

/// One Process for each of the sources', in their order. `secrets` are kept out of their variables.
std::vector<Process> resolve_processes(const Request& request, const Sources& sources,
                                       const std::vector<std::string>& secrets, Problems& problems);

/// Where the user set this key, or else where the process is declared.
const Origin& origin_of(const ProcessValues& process, std::string_view key);

}  // namespace pillion::config
