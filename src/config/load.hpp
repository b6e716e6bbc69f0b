#pragma once

#include "base/result.hpp"
#include "config/config.hpp"
#include "config/request.hpp"

namespace pillion::config {

/// Whether to look on this machine for the processes' programs, folders and users. To run, Pillion does not:
/// a process that cannot be spawned fails alone, and is tried again.
enum class Missing { ignored, warning, error };

/// Reads the files that the request names, and checks everything. Blocks on them; for any thread.
/// An error lists every problem, one to a line, and holds no secret and no value of a .env file.
Result<Config> load(const Request& request, Missing missing = Missing::ignored);

}  // namespace pillion::config
