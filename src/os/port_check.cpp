#include "os/port_check.hpp"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/fd.hpp"
#include "base/shortage.hpp"
#include "base/text.hpp"
#include "os/proc.hpp"
#include "os/socket.hpp"

namespace pillion::os {
namespace {

using Listener = inet_diag_msg;

/// With NLM_F_DUMP, all that listen on the address's port. Without, the one that a connection would reach.
Result<std::vector<Listener>> ask_kernel(const Address& address, std::uint16_t flags) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 request;
  } question{};
  question.header = {sizeof(question), SOCK_DIAG_BY_FAMILY, flags, 0, 0};
  question.request = {static_cast<std::uint8_t>(address.family()), IPPROTO_TCP, 0, 0, 1U << TCP_LISTEN, {}};
  inet_diag_sockid& id = question.request.id;
  const HostPort where = address.numeric();
  id.idiag_sport = htons(where.port);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  ::inet_pton(address.family(), where.host.c_str(), id.idiag_src);

  const Fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || ::send(kernel.get(), &question, sizeof(question), 0) < 0)
    return fail_errno("cannot ask who listens on a port");
  std::vector<Listener> found;
  std::array<char, 8192> answers;
  for (ssize_t size = 0; (size = ::recv(kernel.get(), answers.data(), answers.size(), MSG_DONTWAIT)) > 0;) {
    nlmsghdr header{};
    for (ssize_t at = 0; at < size; at += NLMSG_ALIGN(header.nlmsg_len)) {
      std::memcpy(&header, &answers[at], sizeof(header));
      if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return found;
      std::memcpy(&found.emplace_back(), &answers[at + sizeof(header)], sizeof(Listener));
      if ((header.nlmsg_flags & NLM_F_MULTI) == 0) return found;
    }
  }
  return fail_errno("cannot ask who listens on a port");
}

/// The sockets that share the connections to `where`: one, or several with SO_REUSEPORT. Of those, just one
/// if it is `known`.
Result<std::vector<ino_t>> sockets_at(const HostPort& where, ino_t known) {
  for (Address address : known_addresses(where)) {
    address = address.unmapped();  // The kernel finds an IPv4 listener only when asked in IPv4.
    if (!address.is_loopback() && address.numeric().host != "0.0.0.0") continue;
    const auto reached = ask_kernel(address, NLM_F_REQUEST);
    if (!reached) return std::unexpected(reached.error());
    if (reached->empty()) continue;
    const Listener& one = reached->front();
    if (one.idiag_inode == known) return std::vector{known};

    if (one.idiag_family != address.family()) address = address_from("::1", where.port);
    const auto all = ask_kernel(address, NLM_F_REQUEST | NLM_F_DUMP);
    if (!all) return std::unexpected(all.error());
    std::vector<ino_t> sockets;
    for (const Listener& other : *all) {
      if (std::ranges::equal(other.id.idiag_src, one.id.idiag_src)) sockets.push_back(other.idiag_inode);
    }
    return sockets;
  }
  return {};
}

bool may_listen_through(Pid pid, ino_t socket) {
  return has_socket(pid, socket).value_or(true) ||
         is_listed(status_field(pid, "Name"), "docker docker-compose podman nerdctl");
}

}  // namespace

Result<> PortCheck::check(const HostPort& where, const std::function<std::vector<Pid>()>& members) {
  const auto sockets = sockets_at(where, own_);
  if (!sockets) return is_shortage(sockets.error().code) ? std::unexpected(sockets.error()) : Result<>();
  if (sockets->empty() || std::ranges::count(*sockets, own_) > 0 || !has_proc()) return {};

  const std::uint64_t misses = proc_misses();
  const std::vector<Pid> tree = members();
  const auto own = std::ranges::find_if(*sockets, [&](ino_t socket) {
    return std::ranges::any_of(tree, [&](Pid pid) { return may_listen_through(pid, socket); });
  });
  if (proc_misses() != misses) return fail_errno("cannot see who listens on a port", EMFILE);
  if (own != sockets->end()) {
    own_ = *own;
    return {};
  }
  // One that the child closed a moment ago is nobody's.
  if (sockets_at(where, own_).value_or(*sockets) != *sockets) return fail("its port changed hands");
  return fail("another program listens on its port, {0}; `ss -ltnp sport {0}` names it", where.port);
}

}  // namespace pillion::os
