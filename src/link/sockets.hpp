#pragma once

#include <optional>

#include "link/sidecar.hpp"
#include "os/socket.hpp"

/// How a shim and its sidecar find each other: by a socket in the directory that they share.
namespace pillion::link {

/// For a shim.
OpenChannel dial(os::Loop& loop, const std::string& directory);

/// For the sidecar.
class Listener {
 public:
  /// Locks the directory, installs Pillion into it, and listens there.
  Result<> open(const std::string& directory);

  /// Hands each connection to `sidecar` from now on.
  void admit(os::Loop& loop, Sidecar& sidecar);

 private:
  Fd lock_;
  Fd socket_;
  std::optional<os::Acceptor> acceptor_;
};

}  // namespace pillion::link
