#pragma once

#include <functional>

#include "base/result.hpp"
#include "config/config.hpp"

namespace pillion::app {

/// Reads the configuration again, on any thread. An error's message lists every problem, one to a line.
using Reload = std::function<Result<config::Config>()>;

/// Runs `run`, `up`, `sidecar` or `shim` to its end, and then ends this program with its status.
[[noreturn]] void run(config::Config config, Reload reload);

}  // namespace pillion::app
