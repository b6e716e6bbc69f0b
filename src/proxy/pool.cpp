#include "proxy/pool.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "os/socket.hpp"

namespace pillion::proxy {

Link::Link(Pool& pool, Fd socket, std::uint16_t port, std::uint64_t child, os::BufferedSocket::Owner& user)
    : pool_(pool), socket_(pool.loop_, std::move(socket), user), child_(child), port_(port) {}

bool Link::closed_before_request() const {
  if (bytes_sent() == 0) return true;
  // A FIN acknowledges all that came before it. A reset acknowledges nothing, so it proves nothing.
  if (socket_.error() != 0 && socket_.error() != EPIPE) return false;
  int unacknowledged = 0;
  return ::ioctl(socket_.fd(), SIOCOUTQ, &unacknowledged) == 0 &&
         std::cmp_greater_equal(unacknowledged, bytes_sent());
}

void Link::on_readable() { pool_.drop(*this); }

void Link::on_expired() { pool_.drop(*this); }

std::unique_ptr<Link> Pool::take(std::uint16_t port, os::BufferedSocket::Owner& user) {
  auto& idle = child_at(port).idle;
  if (idle.empty()) return nullptr;
  auto link = std::move(idle.back());
  idle.pop_back();
  link->leave();
  link->socket_.hand_to(user);
  return link;
}

void Pool::put_back(std::unique_ptr<Link> link) {
  const auto child = children_.find(link->port_);
  if (child == children_.end() || child->second.number != link->child_) return;
  link->sent_before_ = link->socket_.bytes_sent();
  link->socket_.hand_to(*link);
  link->socket_.watch().want_read(true);
  expiry_.add(*link);
  child->second.idle.push_back(std::move(link));
}

Result<std::unique_ptr<Link>> Pool::connect(std::uint16_t port, Loopback address,
                                            os::BufferedSocket::Owner& user) {
  Child& child = child_at(port);
  child.address = address;
  auto socket = os::connect_tcp(os::address_from(address == Loopback::ipv4 ? "127.0.0.1" : "::1", port));
  if (!socket) return std::unexpected(socket.error());
  return std::make_unique<Link>(*this, std::move(*socket), port, child.number, user);
}

Pool::Child& Pool::child_at(std::uint16_t port) {
  const auto [entry, is_new] = children_.try_emplace(port);
  if (is_new) entry->second.number = ++children_seen_;
  return entry->second;
}

void Pool::drop(const Link& link) {
  auto& idle = child_at(link.port_).idle;
  idle.erase(std::ranges::find(idle, &link, &std::unique_ptr<Link>::get));
}

}  // namespace pillion::proxy
