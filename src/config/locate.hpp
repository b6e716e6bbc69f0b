#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "config/request.hpp"

namespace pillion::config {

/// Where a running Pillion keeps its things.
struct Location {
  std::vector<std::string> sockets{};  ///< To be tried in this order. Empty if the socket is `none`.
  std::string state_dir{};             ///< Empty for none.
  /// If not empty, only a Pillion that runs a file of this one's folder is meant.
  std::string file{};
};

/// What `up` makes of the same flags, variables and file, even if the file has since become invalid or a
/// secret is unreadable. The shipped unit's socket comes last, unless the user named a socket, or a state
/// directory by flag or variable. Fails only for a bad flag or variable.
Result<Location> locate(const Flags& flags, const Environment& environment, const std::string& file = {});

}  // namespace pillion::config
