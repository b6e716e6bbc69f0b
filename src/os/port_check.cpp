#include "os/port_check.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstring>

#include "base/fd.hpp"
#include "base/shortage.hpp"
#include "base/text.hpp"
#include "os/proc.hpp"

namespace pillion::os {
namespace {

/// The inode of the socket that a connection to this port of the family's loopback address would reach, or 0.
Result<ino_t> listener_at(const Fd& kernel, std::uint8_t family, std::uint16_t port) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 request;
  } question{};
  question.header = {sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0};
  question.request = {family, IPPROTO_TCP, 0, 0, 1U << TCP_LISTEN, {}};
  inet_diag_sockid& id = question.request.id;
  id.idiag_sport = htons(port);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  if (family == AF_INET) id.idiag_src[0] = htonl(INADDR_LOOPBACK);
  if (family == AF_INET6) std::memcpy(id.idiag_src, &in6addr_loopback, sizeof(in6addr_loopback));

  struct {
    nlmsghdr header;
    inet_diag_msg socket;
  } answer{};
  if (::send(kernel.get(), &question, sizeof(question), 0) < 0 ||
      ::recv(kernel.get(), &answer, sizeof(answer), MSG_DONTWAIT) < 0) {
    return fail_errno("cannot ask who listens on a port");
  }
  return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? answer.socket.idiag_inode : 0;
}

Result<std::vector<ino_t>> listeners_at(std::uint16_t port) {
  const Fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel) return fail_errno("cannot ask who listens on a port");
  std::vector<ino_t> sockets;
  for (const std::uint8_t family : std::initializer_list<std::uint8_t>{AF_INET, AF_INET6}) {
    const auto socket = listener_at(kernel, family, port);
    if (!socket) return std::unexpected(socket.error());
    if (*socket != 0) sockets.push_back(*socket);
  }
  return sockets;
}

bool may_listen_through(Pid pid, ino_t socket) {
  return has_socket(pid, socket).value_or(true) ||
         is_listed(status_field(pid, "Name"), "docker docker-compose podman nerdctl");
}

}  // namespace

Result<> PortCheck::check(std::uint16_t port, const std::function<std::vector<Pid>()>& members) {
  const auto sockets = listeners_at(port);
  if (!sockets) return is_shortage(sockets.error().code) ? std::unexpected(sockets.error()) : Result<>();
  for (const ino_t socket : *sockets) {
    if (std::ranges::count(own_, socket) > 0 || !has_proc()) continue;
    const std::uint64_t misses = proc_misses();
    const bool is_own =
        std::ranges::any_of(members(), [&](Pid pid) { return may_listen_through(pid, socket); });
    if (proc_misses() != misses) return fail_errno("cannot see who listens on a port", EMFILE);
    // One that the child closed a moment ago is nobody's.
    if (!is_own && listeners_at(port).value_or(*sockets) != *sockets) return fail("its port changed hands");
    if (!is_own) return fail("another program listens on its port, {0}; `ss -ltnp sport {0}` names it", port);
  }
  own_ = *sockets;
  return {};
}

}  // namespace pillion::os
