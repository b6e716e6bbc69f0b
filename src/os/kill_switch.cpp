#include "os/kill_switch.hpp"

#include <fcntl.h>

#include <csignal>

#include "os/channel.hpp"

namespace pillion::os {

Result<KillSwitch> KillSwitch::open() {
  auto pipe = open_silent_pipe();
  if (!pipe) return std::unexpected(pipe.error());
  for (const int end : {pipe->theirs.get(), pipe->ours.get()}) {
    ::fcntl(end, F_SETSIG, SIGKILL);
    ::fcntl(end, F_SETFL, O_ASYNC);
  }
  return KillSwitch(std::move(pipe->theirs), std::move(pipe->ours));
}

bool KillSwitch::has_target() const { return ::fcntl(reader_.get(), F_GETOWN) != 0; }

void KillSwitch::aim(pid_t target) const {
  if (!reader_) return;
  for (const int end : {reader_.get(), writer_.get()}) ::fcntl(end, F_SETOWN, target);
}

}  // namespace pillion::os
