#pragma once

#include <functional>

#include "control/commands.hpp"
#include "control/targets.hpp"

namespace pillion::control {

/// `is_awaited` says that others may be waiting for their turn, so a job should answer only at its end.
using Command = std::function<void(const Target&, bool is_awaited, const Commands::Answer&)>;

/// Gives one command to several targets as `after` demands, also where that leads through other processes:
///
///   start, signal  all at once, the earlier first
///   restart        each once those before it are back; a failure spares those after it
///   stop           each once those after it are gone
///
/// A contrary order that a target gets before its turn stands. `answer` has a line for each target, or for
/// each failure.
void command_in_order(const Supervisor& supervisor, Verb verb, const Targets& targets, Command command,
                      Commands::Answer answer);

}  // namespace pillion::control
