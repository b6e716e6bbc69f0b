#pragma once

#include <string>

#include "control/supervisor.hpp"

namespace pillion::control {

/// In Prometheus's text format, version 0.0.4.
std::string metrics(const Supervisor& supervisor);

}  // namespace pillion::control
