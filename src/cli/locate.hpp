#pragma once

#include "cli/command.hpp"
#include "config/locate.hpp"
#include "control/remote.hpp"

namespace pillion::cli {

inline Result<config::Location> locate(const Arguments& arguments) {
  return config::locate(arguments.flags, config::current_environment(), arguments.value("file"));
}

/// The running Pillion that these arguments mean.
inline Result<control::Remote> find_pillion(const Arguments& arguments) {
  const auto location = locate(arguments);
  return location ? control::Remote::find(*location) : std::unexpected(location.error());
}

}  // namespace pillion::cli
