#include "os/notify.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "os/proc.hpp"
#include "os/random.hpp"
#include "os/socket.hpp"

namespace pillion::os {
namespace {

/// The kernel's limit for one message.
constexpr std::size_t most_descriptors = 253;

/// A datagram with room for its sender and its descriptors. It points into itself, so it must not move.
struct Datagram {
  Datagram(char* text, std::size_t size) : buffer{text, size} {
    header.msg_iov = &buffer;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
  }

  iovec buffer;
  msghdr header{};
  alignas(cmsghdr)
      std::array<char, CMSG_SPACE(sizeof(ucred)) + CMSG_SPACE(most_descriptors * sizeof(int))> control{};
};

}  // namespace

Result<> send_notification(const std::string& address, const Notification& notification) {
  const auto socket = connect_unix(address, SOCK_DGRAM);
  if (!socket) return std::unexpected(socket.error());
  Datagram datagram(const_cast<char*>(notification.text.data()), notification.text.size());
  if (const std::size_t size = notification.descriptors.size() * sizeof(int); size > 0) {
    datagram.header.msg_controllen = CMSG_SPACE(size);
    cmsghdr* part = CMSG_FIRSTHDR(&datagram.header);
    part->cmsg_len = CMSG_LEN(size);
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    std::ranges::transform(notification.descriptors, reinterpret_cast<int*>(CMSG_DATA(part)), &Fd::get);
  }
  if (::sendmsg(socket->get(), &datagram.header, MSG_NOSIGNAL) < 0) return fail_errno(address);
  return {};
}

Result<std::unique_ptr<NotifyListener>> NotifyListener::open(Loop& loop, uid_t child_uid, Receiver receiver) {
  std::string address = "@pillion-notify-" + random_hex(8);
  auto socket = bind_unix(address, SOCK_DGRAM, 0);
  if (!socket) return std::unexpected(socket.error());
  set_option(socket->get(), SOL_SOCKET, SO_PASSCRED, 1);
  return std::make_unique<NotifyListener>(loop, std::move(*socket), std::move(address), child_uid,
                                          std::move(receiver));
}

NotifyListener::NotifyListener(Loop& loop, Fd socket, std::string address, uid_t child_uid, Receiver receiver)
    : address_(std::move(address)),
      child_uid_(child_uid),
      receiver_(std::move(receiver)),
      watch_(loop, std::move(socket), [this] { receive(); }) {
  watch_.want_read(true);
}

void NotifyListener::receive_waiting() {
  // The kernel queues fewer than this, and a sender that is still at work must not hold the loop.
  for (int left = 1024; left > 0 && receive(); --left) {
  }
}

bool NotifyListener::receive() {
  std::array<char, 4096> text;
  Datagram datagram(text.data(), text.size());
  datagram.header.msg_controllen = datagram.control.size();
  const ssize_t size = ::recvmsg(watch_.fd(), &datagram.header, MSG_CMSG_CLOEXEC);
  if (size < 0) return false;

  Notification notification{{text.data(), static_cast<std::size_t>(size)}};
  ucred sender{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = 0};
  for (cmsghdr* part = CMSG_FIRSTHDR(&datagram.header); part; part = CMSG_NXTHDR(&datagram.header, part)) {
    if (part->cmsg_type == SCM_CREDENTIALS) std::memcpy(&sender, CMSG_DATA(part), sizeof(sender));
    if (part->cmsg_type != SCM_RIGHTS) continue;
    const auto* numbers = reinterpret_cast<const int*>(CMSG_DATA(part));
    for (std::size_t at = 0; at < (part->cmsg_len - CMSG_LEN(0)) / sizeof(int); ++at)
      notification.descriptors.emplace_back(numbers[at]);
  }

  // Anybody can reach an abstract socket. A child that starts as root may have become any user.
  const bool is_childs = sender.uid == 0 || sender.uid == child_uid_ ||
                         std::ranges::count(with_ancestors(Pid{sender.pid}), Pid{::getpid()}) > 0;
  if (is_childs) std::function{receiver_}(std::move(notification));
  return true;
}

}  // namespace pillion::os
