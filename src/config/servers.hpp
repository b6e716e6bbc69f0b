#pragma once

#include "config/request.hpp"
#include "config/setting.hpp"
#include "config/sources.hpp"

namespace pillion::config {

/// Turns Core and Pinboard on in the draft's Config, where they are wanted, with their secrets. Reports what
/// either would refuse. The Config's processes must be resolved.
void resolve_servers(const Request& request, const Sources& sources, Draft& draft, Problems& problems);

}  // namespace pillion::config
