#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/result.hpp"
#include "http/timeout_list.hpp"
#include "os/buffered_socket.hpp"

namespace pillion::proxy {

class ConnectionPool;

/// A connection to a child. While it is idle in the pool, anything that the child does to it closes it.
class ChildConnection final : public http::TimeoutList::Member, private os::BufferedSocket::Owner {
 public:
  ChildConnection(ConnectionPool& pool, Fd socket, std::uint16_t port, std::uint64_t child,
                  os::BufferedSocket::Owner& user);

  os::BufferedSocket& socket() { return socket_; }
  bool reused() const { return sent_before_ > 0; }

  /// Of the present request.
  std::uint64_t bytes_sent() const { return socket_.bytes_sent() - sent_before_; }

  /// After the child has closed: true if it had done so before any of the present request arrived.
  bool closed_before_request() const;

 private:
  friend class ConnectionPool;

  void on_readable() override;
  void on_drained() override {}
  void on_expired() override;

  ConnectionPool& pool_;
  os::BufferedSocket socket_;
  std::uint64_t child_;
  std::uint64_t sent_before_ = 0;
  std::uint16_t port_;
};

enum class Loopback : std::uint8_t { ipv4, ipv6 };

/// Connects to children, and keeps each connection for a while after its response. It must outlive them.
class ConnectionPool {
 public:
  ConnectionPool(os::Loop& loop, Duration keep_for) : loop_(loop), expiry_(loop, keep_for) {}

  /// The one used last, if any.
  std::unique_ptr<ChildConnection> take(std::uint16_t port, os::BufferedSocket::Owner& user);
  void put_back(std::unique_ptr<ChildConnection> connection);

  /// Begins to connect: the first `send` has the outcome, now or later.
  Result<std::unique_ptr<ChildConnection>> connect(std::uint16_t port, Loopback address,
                                                   os::BufferedSocket::Owner& user);
  Loopback last_tried(std::uint16_t port) { return child_at(port).address; }

  /// Closes the idle connections, and those in use when they come back.
  void forget(std::uint16_t port) { children_.erase(port); }

 private:
  friend class ChildConnection;

  struct Child {
    std::uint64_t number = 0;  ///< Tells it from an earlier one on the same port.
    Loopback address = Loopback::ipv4;
    std::vector<std::unique_ptr<ChildConnection>> idle{};
  };

  Child& child_at(std::uint16_t port);
  void drop(const ChildConnection& connection);

  os::Loop& loop_;
  http::TimeoutList expiry_;
  std::unordered_map<std::uint16_t, Child> children_;
  std::uint64_t children_seen_ = 0;
};

}  // namespace pillion::proxy
