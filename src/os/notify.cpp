#include "os/notify.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.hpp"
#include "os/random.hpp"
#include "os/socket.hpp"

namespace pillion::os {

Result<> send_notification(const std::string& address, std::string_view message) {
  const auto socket = connect_unix(address, SOCK_DGRAM);
  if (!socket) return std::unexpected(socket.error());
  if (::send(socket->get(), message.data(), message.size(), MSG_NOSIGNAL) < 0) return fail_errno(address);
  return {};
}

Result<std::unique_ptr<NotifyListener>> NotifyListener::open(Loop& loop, uid_t child_uid,
                                                             std::function<void()> on_ready) {
  std::string address = "@pillion-notify-" + random_hex(8);
  auto socket = bind_unix(address, SOCK_DGRAM, 0);
  if (!socket) return std::unexpected(socket.error());
  const int on = 1;
  ::setsockopt(socket->get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof(on));
  return std::make_unique<NotifyListener>(loop, std::move(*socket), std::move(address), child_uid,
                                          std::move(on_ready));
}

NotifyListener::NotifyListener(Loop& loop, Fd socket, std::string address, uid_t child_uid,
                               std::function<void()> on_ready)
    : address_(std::move(address)),
      child_uid_(child_uid),
      on_ready_(std::move(on_ready)),
      watch_(loop, std::move(socket), [this] { receive(); }) {
  watch_.want_read(true);
}

void NotifyListener::receive() {
  std::array<char, 4096> text;
  // Room for the credentials alone: the kernel closes any descriptor, which is what BARRIER=1 waits for.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control;
  iovec buffer{text.data(), text.size()};
  msghdr message{};
  message.msg_iov = &buffer;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  const ssize_t size = ::recvmsg(watch_.fd(), &message, MSG_CMSG_CLOEXEC);
  const cmsghdr* header = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (!header || header->cmsg_type != SCM_CREDENTIALS) return;

  // Anybody can reach an abstract socket. A child that starts as root may have become any user.
  ucred sender{};
  std::memcpy(&sender, CMSG_DATA(header), sizeof(sender));
  if (child_uid_ != 0 && sender.uid != 0 && sender.uid != child_uid_) return;
  if (std::ranges::count(split({text.data(), static_cast<std::size_t>(size)}, '\n'), "READY=1") > 0) {
    std::function{on_ready_}();
  }
}

}  // namespace pillion::os
