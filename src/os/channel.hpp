#pragma once

#include "base/fd.hpp"
#include "base/result.hpp"

namespace pillion::os {

/// Carries a child's output to Pillion.
struct Channel {
  Fd ours;    ///< Non-blocking.
  Fd theirs;  ///< Blocking, as programs expect.
};

Result<Channel> open_pipe();

/// A pseudo-terminal that passes output through unchanged.
Result<Channel> open_terminal();

/// Gives a pseudo-terminal the size of Pillion's own terminal, or 80 by 24.
void fit_terminal(int terminal);

bool has_controlling_terminal();

}  // namespace pillion::os
