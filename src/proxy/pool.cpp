#include "proxy/pool.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "os/socket.hpp"

namespace pillion::proxy {

ChildConnection::ChildConnection(ConnectionPool& pool, Fd socket, std::uint16_t port, std::uint64_t child,
                                 os::BufferedSocket::Owner& user)
    : pool_(pool), socket_(pool.loop_, std::move(socket), user), child_(child), port_(port) {}

bool ChildConnection::closed_before_request() const {
  if (bytes_sent() == 0) return true;
  // A FIN acknowledges all that came before it. A reset acknowledges nothing, so it proves nothing.
  if (socket_.error() != 0 && socket_.error() != EPIPE) return false;
  int unacknowledged = 0;
  return ::ioctl(socket_.fd(), SIOCOUTQ, &unacknowledged) == 0 &&
         std::cmp_greater_equal(unacknowledged, bytes_sent());
}

void ChildConnection::on_readable() { pool_.drop(*this); }

void ChildConnection::on_expired() { pool_.drop(*this); }

std::unique_ptr<ChildConnection> ConnectionPool::take(std::uint16_t port, os::BufferedSocket::Owner& user) {
  auto& idle = child_at(port).idle;
  if (idle.empty()) return nullptr;
  auto connection = std::move(idle.back());
  idle.pop_back();
  connection->leave();
  connection->socket_.hand_to(user);
  return connection;
}

void ConnectionPool::put_back(std::unique_ptr<ChildConnection> connection) {
  const auto child = children_.find(connection->port_);
  if (child == children_.end() || child->second.number != connection->child_) return;
  connection->sent_before_ = connection->socket_.bytes_sent();
  connection->socket_.hand_to(*connection);
  connection->socket_.watch().want_read(true);
  expiry_.add(*connection);
  child->second.idle.push_back(std::move(connection));
}

Result<std::unique_ptr<ChildConnection>> ConnectionPool::connect(std::uint16_t port, Loopback address,
                                                                 os::BufferedSocket::Owner& user) {
  Child& child = child_at(port);
  child.address = address;
  auto socket = os::connect_tcp(os::address_from(address == Loopback::ipv4 ? "127.0.0.1" : "::1", port));
  if (!socket) return std::unexpected(socket.error());
  return std::make_unique<ChildConnection>(*this, std::move(*socket), port, child.number, user);
}

ConnectionPool::Child& ConnectionPool::child_at(std::uint16_t port) {
  const auto [entry, is_new] = children_.try_emplace(port);
  if (is_new) entry->second.number = ++children_seen_;
  return entry->second;
}

void ConnectionPool::drop(const ChildConnection& connection) {
  auto& idle = child_at(connection.port_).idle;
  idle.erase(std::ranges::find(idle, &connection, &std::unique_ptr<ChildConnection>::get));
}

}  // namespace pillion::proxy
