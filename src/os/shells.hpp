#pragma once

#include <vector>

#include "os/pid.hpp"

/// A shell passes no signal on to what it runs, so Pillion has to look past it.
namespace pillion::os {

/// It has a handler for the signal.
bool catches(Pid pid, int signal);

bool is_shell(Pid pid);

/// A shell with no trap for this signal: the signal is meant for the programs that it runs.
bool is_shell_without_trap(Pid pid, int signal);

/// Who should get a signal that was sent to `top`: itself, or the programs behind its shells. Of a
/// pipeline, that is those that handle the signal, or else the first.
std::vector<Pid> recipients_of(Pid top, int signal);

}  // namespace pillion::os
