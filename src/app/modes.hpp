#pragma once

#include <functional>

#include "base/result.hpp"
#include "config/config.hpp"

namespace pillion::app {

/// Reads the configuration again, on any thread. An error's message lists every problem, one to a line.
using ReadConfig = std::function<Result<config::Config>()>;

/// Assembles the parts of `run`, `up`, `sidecar` or `shim`, runs them, and ends this program with their
/// status.
[[noreturn]] void run_mode(config::Config config, ReadConfig read_again);

}  // namespace pillion::app
