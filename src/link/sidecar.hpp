#pragma once

#include <list>
#include <map>
#include <memory>

#include "link/remote_process.hpp"
#include "os/socket.hpp"

namespace pillion::link {

/// The sidecar's end of the link. Whatever one connection sends can end that connection and nothing else.
/// Call from the loop's thread.
class Sidecar {
 public:
  struct Options {
    Duration drain_timeout{};
    bool ships_lines = false;
    /// A shim has introduced itself. The process is the same object each time for one name.
    std::function<void(RemoteProcess&)> joined{};
    /// A shim that had joined is gone.
    std::function<void(RemoteProcess&)> left{};
    /// Whether an ending shim may go: Core has its lines, or cannot take them now.
    std::function<bool(const RemoteProcess&)> settled{};
  };

  static constexpr std::size_t most_processes = 256;

  Sidecar(os::Loop& loop, Fd listener, logs::Hub& hub, Options options);
  ~Sidecar();

  /// How many shims are linked, and how many of those are shutting down.
  std::size_t linked() const;
  std::size_t leaving() const;

 private:
  class Session;

  void accept(Fd socket);
  Result<RemoteProcess*> admit(const Hello& hello);

  os::Loop& loop_;
  logs::Hub& hub_;
  Options options_;
  std::map<std::string, RemoteProcess> processes_;
  std::list<std::unique_ptr<Session>> sessions_;
  std::string last_refusal_;
  os::Acceptor acceptor_;
};

}  // namespace pillion::link
