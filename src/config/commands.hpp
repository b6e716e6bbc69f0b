#pragma once

#include <vector>

#include "base/result.hpp"
#include "config/config.hpp"
#include "config/value.hpp"

namespace pillion::config {

struct WrittenCommand {
  const Command& command;
  const Origin& origin;
};

/// The process's own command, then those of its probes and hooks.
std::vector<WrittenCommand> commands_of(const Process& process, const ProcessValues& written);

/// Whether Linux passes one argument, or one NAME=VALUE, of this length.
Result<> check_exec_string(std::size_t bytes);

}  // namespace pillion::config
