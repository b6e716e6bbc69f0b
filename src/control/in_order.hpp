#pragma once

#include <functional>

#include "control/commands.hpp"
#include "control/targets.hpp"

namespace pillion::control {

/// Gives one command to several targets as `after` demands, also where that leads through other processes:
///
///   start, signal  all at once, the earlier first
///   restart        each once those before it are back; a failure spares those after it
///   stop           each once those after it are gone
///
/// `answer` has a line for each target, or for each failure.
void command_in_order(const Supervisor& supervisor, Verb verb, const Targets& targets,
                      std::function<void(const Target&, const Commands::Answer&)> command,
                      Commands::Answer answer);

}  // namespace pillion::control
