#pragma once

#include <functional>
#include <vector>

#include "base/result.hpp"
#include "base/url.hpp"
#include "os/pid.hpp"

namespace pillion::os {

/// Tells whether the sockets that answer at a loopback port belong to one tree of processes.
class PortCheck {
 public:
  /// Fails if only somebody else's sockets would take a connection to there, or with a code that
  /// `is_shortage` if that cannot be seen now. It passes for any other host than loopback, where the kernel
  /// will not tell, and for a container's client, whose engine listens for it. `members` is called only for a
  /// new socket.
  Result<> check(const HostPort& where, const std::function<std::vector<Pid>()>& members);

 private:
  ino_t own_ = 0;
};

}  // namespace pillion::os
