#pragma once

#include "config/request.hpp"
#include "config/setting.hpp"
#include "config/sources.hpp"

namespace pillion::config {

/// Gives the worker's name, the state directory and the socket their defaults, where nothing set them.
void default_places(const Request& request, const Sources& sources, Draft& draft);

}  // namespace pillion::config
