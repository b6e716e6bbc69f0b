#include "os/buffered_socket.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/shortage.hpp"

namespace pillion::os {
namespace {

/// `clear` would keep the memory.
void release(std::string& text) { std::string().swap(text); }

}  // namespace

BufferedSocket::BufferedSocket(Loop& loop, Fd socket, Owner& owner, WhenScarce when_scarce)
    : watch_(
          loop, std::move(socket), [this] { owner_->on_readable(); }, [this] { flush(); }),
      owner_(&owner),
      when_scarce_(when_scarce) {}

BufferedSocket::Input BufferedSocket::receive(Bytes buffer, Bytes& bytes) {
  const ssize_t count = ::recv(fd(), buffer.data(), buffer.size(), 0);
  // A failed write takes the socket's error away, and the read then looks like a proper end.
  if (count == 0) return error_ == 0 || error_ == EPIPE ? Input::ended : Input::failed;
  if (count < 0) {
    if (errno == EAGAIN || errno == EINTR) return Input::none_yet;
    if (error_ == 0) error_ = static_cast<std::uint8_t>(errno);
    return Input::failed;
  }
  bytes = buffer.first(count);
  if (!kept_.empty()) bytes = kept_.append(as_text(bytes));
  return Input::some;
}

void BufferedSocket::keep(Bytes rest) {
  if (kept_.empty()) {
    if (!rest.empty()) kept_ = as_text(rest);
  } else if (rest.empty()) {
    release(kept_);
  } else {
    kept_.erase(0, kept_.size() - rest.size());
  }
}

void BufferedSocket::send(std::string_view first, std::string_view second, std::string_view third) {
  if (error_ != 0 || first.size() + second.size() + third.size() == 0) return;
  if (sent_ahead_) first.remove_prefix(1);
  sent_ahead_ = false;
  const std::array pieces{first, second, third};
  std::size_t written = congested() ? 0 : write(pieces);
  if (error_ != 0) return;
  constexpr std::size_t small_backlog = 16384;
  const bool queues_much = first.size() + second.size() + third.size() - written > small_backlog;
  if (queues_much && when_scarce_ == WhenScarce::abort && memory_is_scarce()) {
    abort();
    return await_room();
  }
  for (const std::string_view piece : pieces) {
    if (written < piece.size()) unsent_ += piece.substr(written);
    written -= std::min(written, piece.size());
  }
  if (congested()) await_room();
}

void BufferedSocket::send_ahead(char byte) {
  send({&byte, 1});
  sent_ahead_ = true;
}

std::size_t BufferedSocket::write(std::span<const std::string_view> pieces) {
  std::array<iovec, 3> vectors{};
  msghdr message{};
  message.msg_iov = vectors.data();
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) vectors[message.msg_iovlen++] = {const_cast<char*>(piece.data()), piece.size()};
  }
  const ssize_t count = message.msg_iovlen == 1
                            ? ::send(fd(), vectors[0].iov_base, vectors[0].iov_len, MSG_NOSIGNAL)
                            : ::sendmsg(fd(), &message, MSG_NOSIGNAL);
  if (count < 0) {
    if (errno != EAGAIN && errno != EINTR) error_ = static_cast<std::uint8_t>(errno);
    return 0;
  }
  bytes_sent_ += count;
  return count;
}

void BufferedSocket::flush() {
  if (congested() && error_ == 0) {
    flushed_ += static_cast<std::uint32_t>(write(std::array{std::string_view(unsent_).substr(flushed_)}));
    // Only once half is sent, so that a long backlog is not moved for every write.
    if (flushed_ >= backlog()) {
      unsent_.erase(0, flushed_);
      flushed_ = 0;
    }
  }
  if (congested() && error_ == 0) return;
  release(unsent_);
  flushed_ = 0;
  watch_.want_write(false);
  if (output_ended_ && error_ == 0) ::shutdown(fd(), SHUT_WR);
  owner_->on_drained();
}

void BufferedSocket::end_output() {
  if (!output_ended_ && !congested()) ::shutdown(fd(), SHUT_WR);
  output_ended_ = true;
}

void BufferedSocket::abort() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
  release(unsent_);
  flushed_ = 0;
  error_ = ECONNABORTED;
}

}  // namespace pillion::os
