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
  /// `is_shortage` if that cannot be seen now. It always passes for a host that is not loopback, and for a
  /// tree that runs `docker` or the like, whose engine does the listening. `members` lists the tree, and is
  /// called only if the socket is not the one that passed last time.
  Result<> check(const HostPort& where, const std::function<std::vector<Pid>()>& members);

 private:
  ino_t own_ = 0;  ///< The socket that passed last.
};

}  // namespace pillion::os
