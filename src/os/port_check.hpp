#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/result.hpp"
#include "os/pid.hpp"

namespace pillion::os {

/// Tells whether the sockets that answer at a loopback port belong to one tree of processes.
class PortCheck {
 public:
  /// Fails if a socket of somebody else's listens there, or with a code that `is_shortage` if that cannot be
  /// seen now. It passes where the kernel will not tell, and for a container's client, whose engine listens
  /// for it. `members` is called only for a socket that is not known yet.
  Result<> check(std::uint16_t port, const std::function<std::vector<Pid>()>& members);

 private:
  std::vector<ino_t> own_;
};

}  // namespace pillion::os
