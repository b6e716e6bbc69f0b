#pragma once

#include "base/result.hpp"
#include "config/config.hpp"
#include "config/request.hpp"

namespace pillion::config {

/// Reads the files that the request names, and checks everything. Blocks on them; for any thread.
/// An error lists every problem, one to a line, and holds no secret and no value of a .env file.
Result<Config> load(const Request& request);

}  // namespace pillion::config
