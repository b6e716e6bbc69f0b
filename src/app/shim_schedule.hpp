#pragma once

#include <memory>
#include <string>

#include "base/executor.hpp"
#include "state/checkpoint.hpp"

namespace pillion::app {

/// A shim has no state directory, so it keeps its schedule in a file of the link's, which outlives its
/// container. Blocks while it reads that.
std::unique_ptr<state::Checkpoint> open_shim_schedule(Executor& disk, const std::string& link,
                                                      const std::string& name);

}  // namespace pillion::app
