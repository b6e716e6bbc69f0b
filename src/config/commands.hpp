#pragma once

#include <vector>

#include "config/config.hpp"
#include "config/problems.hpp"
#include "config/value.hpp"

namespace pillion::config {

struct WrittenCommand {
  const Command& command;
  const Origin& origin;
};

/// The process's own command, then those of its probes and hooks.
std::vector<WrittenCommand> commands_of(const Process& process, const ProcessValues& written);

/// Reports what is wrong with a command on any machine: a mistyped character, too many bytes, or variables
/// that its shell would drop. `written` is in the order of the processes.
void check_commands(const Config& config, const std::vector<ProcessValues>& written, Problems& problems);

}  // namespace pillion::config
