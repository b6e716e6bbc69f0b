#include "os/kill_switch.hpp"

#include <fcntl.h>

#include <csignal>

namespace pillion::os {

Result<KillSwitch> KillSwitch::open() {
  auto pipe = open_silent_pipe();
  if (!pipe) return std::unexpected(pipe.error());
  for (const int end : {pipe->theirs.get(), pipe->ours.get()}) {
    ::fcntl(end, F_SETSIG, SIGKILL);
    ::fcntl(end, F_SETFL, O_ASYNC);
  }
  return KillSwitch(std::move(*pipe));
}

bool KillSwitch::has_target() const { return ::fcntl(pipe_.theirs.get(), F_GETOWN) != 0; }

void KillSwitch::aim(pid_t target) const {
  if (!pipe_.theirs) return;
  for (const int end : {pipe_.theirs.get(), pipe_.ours.get()}) ::fcntl(end, F_SETOWN, target);
}

}  // namespace pillion::os
