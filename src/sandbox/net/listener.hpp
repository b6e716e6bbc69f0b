#pragma once

#include <functional>

#include "sandbox/net/connection.hpp"

namespace pillion::sandbox {

/// A port on 127.0.0.1 that starts a task for each connection.
class Listener {
 public:
  Listener(const asio::any_io_executor& executor, std::function<Task<>(Tcp::socket)> serve)
      : acceptor_(executor), serve_(std::move(serve)) {}

  /// Takes the chosen port, or else the usual one if it is free. Port 0 takes any.
  Result<> open(std::optional<std::uint16_t> chosen, std::uint16_t usual);
  /// While it is down, connections are refused, but the port stays ours.
  Result<> set_up(bool up);

  bool is_up() const { return up_; }
  std::uint16_t port() const { return port_; }

 private:
  Result<> bind(std::uint16_t port);
  Task<> accept_connections();

  Tcp::acceptor acceptor_;
  std::function<Task<>(Tcp::socket)> serve_;
  std::uint16_t port_ = 0;
  bool up_ = false;
};

}  // namespace pillion::sandbox
