#pragma once

#include "base/fd.hpp"
#include "base/result.hpp"

namespace pillion::os {

/// Joins a child and Pillion.
struct Channel {
  Fd ours;    ///< Non-blocking.
  Fd theirs;  ///< Blocking, as programs expect.
};

/// For a child's output.
Result<Channel> open_pipe();

/// A pipe that a child can wait on for ever: Pillion has the end to write to, and never does.
Result<Channel> open_silent_pipe();

/// A pseudo-terminal that passes output through unchanged.
Result<Channel> open_terminal();

/// A pseudo-terminal that behaves as Pillion's stdin does.
Result<Channel> open_interactive_terminal();

/// Lets every user who has the descriptor open it again, as /dev/stderr does, if it is a nameless pipe.
void allow_reopening(int fd);

/// Gives a pseudo-terminal the size of Pillion's own terminal, or 80 by 24.
void fit_terminal(int terminal);

bool has_controlling_terminal();

/// False only while job control gives Pillion's stdin to another job.
bool is_in_foreground();

}  // namespace pillion::os
