#pragma once

#include <utility>  // Boost 1.81's awaitable.hpp needs it first.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>

#include "base/time.hpp"
#include "base/url.hpp"

namespace pillion::sandbox {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;

/// A coroutine on the sandbox's one thread. Its caller awaits it at once, so it may take references.
template <typename T = void>
using Task = asio::awaitable<T>;

/// A TCP or TLS connection with its unread bytes. One task may read while another writes.
/// Each operation gives false once the peer has gone, the deadline has passed or `close` was called.
class Connection {
 public:
  explicit Connection(Tcp::socket socket);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() = default;

  /// Refuses any host but this machine's loopback, so that a registration cannot aim the sandbox elsewhere.
  Task<Result<>> connect(const HostPort& server);
  Task<bool> accept_tls(asio::ssl::context& context);

  /// Adds at least one byte to `unread`.
  Task<bool> fill();
  std::string_view unread() const;
  void consume(std::size_t size) { buffer_.consume(size); }

  Task<bool> write(std::string_view bytes);

  /// Without waiting: whether the peer has closed its side, or we have closed ours.
  bool has_ended();

  /// Closes the connection after that time, unless it is set again. Nothing lifts the deadline.
  void set_deadline(std::optional<Duration> timeout);
  /// Ends our side, and gives the peer a little while to end its own.
  void stop_sending();
  void close();

 private:
  /// A deadline that has just passed must find out whether its connection is still there.
  std::shared_ptr<Tcp::socket> socket_;
  std::optional<asio::ssl::stream<Tcp::socket&>> tls_;
  asio::steady_timer deadline_;
  boost::beast::flat_buffer buffer_;
};

Task<> sleep_for(Duration duration);

}  // namespace pillion::sandbox
