#pragma once

#include <string>

#include "base/result.hpp"

namespace pillion::state {

/// Moves Pillion's files from a directory that it shares with a program into its own `folder` there. It takes
/// only what it can tell is Pillion's, and a move that was cut short goes on at the next call. The error's
/// code is EWOULDBLOCK if a running Pillion still uses the files.
Result<> move_state_into(const std::string& folder);

}  // namespace pillion::state
