#include "http/blocking_socket.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace pillion::http {
namespace {

constexpr std::size_t tls_record_size = std::size_t{16} << 10U;

}  // namespace

Result<Chain> BlockingSocket::start_tls(const std::string& host) {
  // Bytes from before the handshake must not pass for the verified server's.
  if (taken_ < input_.size()) return fail("the TLS handshake failed: bytes came before it");
  TlsSession& tls = tls_.emplace(host);
  if (const auto sent = send_all(tls.take_output()); !sent) return std::unexpected(sent.error());
  while (!tls.established()) {
    const auto more = receive();
    if (!more) return std::unexpected(more.error());
    if (!*more) return fail("{}", handshake_failed);
  }
  return tls.chain();
}

Result<> BlockingSocket::write(std::string_view bytes) {
  if (!tls_) return send_all(bytes);
  for (std::size_t start = 0; start < bytes.size(); start += tls_record_size) {
    tls_->write(bytes.substr(start, tls_record_size));
    if (auto sent = send_all(tls_->take_output()); !sent) return sent;
  }
  return {};
}

Result<std::string_view> BlockingSocket::read(std::size_t most) {
  while (taken_ == input_.size()) {
    input_.clear();
    taken_ = 0;
    const auto more = receive();
    if (!more) return std::unexpected(more.error());
    if (!*more) break;
  }
  const std::string_view bytes = std::string_view(input_).substr(taken_, most);
  taken_ += bytes.size();
  return bytes;
}

Result<ReplyHead> BlockingSocket::read_head() {
  ReplyHead head;
  while (!head.complete()) {
    auto bytes = read(ReplyHead::limit);
    if (!bytes) return std::unexpected(bytes.error());
    if (bytes->empty()) return fail("{}", ended_early);
    if (const auto fed = head.feed(*bytes); !fed) return std::unexpected(fed.error());
    taken_ -= bytes->size();
  }
  return head;
}

bool BlockingSocket::is_quiet() const {
  pollfd input{.fd = socket_.get(), .events = POLLIN, .revents = 0};
  return taken_ == input_.size() && !(tls_ && tls_->closed_by_server()) && ::poll(&input, 1, 0) == 0;
}

void BlockingSocket::shut_down() const { ::shutdown(socket_.get(), SHUT_RDWR); }

/// After a call that failed with errno.
Result<> BlockingSocket::await(short event) const {
  if (errno != EAGAIN && errno != EINTR) return fail_errno("the connection broke");
  pollfd wanted{.fd = socket_.get(), .events = event, .revents = 0};
  const auto limit = std::chrono::ceil<std::chrono::milliseconds>(std::min<Duration>(timeout_, 20 * 24h));
  if (::poll(&wanted, 1, static_cast<int>(limit.count())) == 0) return fail("timed out");
  return {};
}

Result<> BlockingSocket::send_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (auto ready = await(POLLOUT); !ready) {
      return ready;
    }
  }
  return {};
}

Result<bool> BlockingSocket::receive() {
  if (tls_ && tls_->closed_by_server()) return false;
  std::array<char, tls_record_size> buffer;
  ssize_t count = 0;
  while ((count = ::recv(socket_.get(), buffer.data(), buffer.size(), 0)) < 0) {
    if (const auto ready = await(POLLIN); !ready) return std::unexpected(ready.error());
  }
  if (count == 0) return false;
  const std::string_view bytes(buffer.data(), count);
  if (!tls_) {
    input_ += bytes;
    return true;
  }
  if (const auto read = tls_->read(bytes, input_); !read) return std::unexpected(read.error());
  std::ignore = send_all(tls_->take_output());  // A reply may be there to read, though writing fails.
  return true;
}

}  // namespace pillion::http
