#include "sandbox/net/connection.hpp"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "base/fd.hpp"

namespace pillion::sandbox {
namespace {

constexpr std::size_t read_size = 32U << 10U;
constexpr Duration linger_time = 5s;

auto into(boost::system::error_code& error) { return asio::redirect_error(asio::use_awaitable, error); }

void close_socket(Tcp::socket& socket) {
  boost::system::error_code ignored;
  std::ignore = socket.close(ignored);
}

void send_at_once(Tcp::socket& socket) {
  boost::system::error_code ignored;
  std::ignore = socket.set_option(Tcp::no_delay(true), ignored);
}

}  // namespace

Connection::Connection(Tcp::socket socket)
    : socket_(std::make_shared<Tcp::socket>(std::move(socket))), deadline_(socket_->get_executor()) {
  send_at_once(*socket_);
}

Task<Result<>> Connection::connect(const HostPort& server) {
  close();
  buffer_.clear();
  boost::system::error_code error;
  const auto address =
      asio::ip::make_address(server.host == "localhost" ? "127.0.0.1" : server.host.c_str(), error);
  if (error || !address.is_loopback()) co_return fail("the sandbox connects to loopback addresses only");
  const Tcp::endpoint endpoint(address, server.port);
  co_await socket_->async_connect(endpoint, into(error));
  if (error) {
    close();
    co_return fail("{}", error.message());
  }
  send_at_once(*socket_);
  co_return Result<>();
}

Task<bool> Connection::accept_tls(asio::ssl::context& context) {
  boost::system::error_code error;
  tls_.emplace(*socket_, context);
  co_await tls_->async_handshake(asio::ssl::stream_base::server, into(error));
  co_return !error;
}

Task<bool> Connection::fill() {
  boost::system::error_code error;
  const auto space = buffer_.prepare(read_size);
  auto reading =
      tls_ ? tls_->async_read_some(space, into(error)) : socket_->async_read_some(space, into(error));
  const std::size_t size = co_await std::move(reading);
  buffer_.commit(size);
  co_return !error;
}

std::string_view Connection::unread() const {
  return {static_cast<const char*>(buffer_.data().data()), buffer_.size()};
}

Task<bool> Connection::write(std::string_view bytes) {
  if (bytes.empty()) co_return true;
  boost::system::error_code error;
  const auto data = asio::buffer(bytes);
  auto writing =
      tls_ ? asio::async_write(*tls_, data, into(error)) : asio::async_write(*socket_, data, into(error));
  co_await std::move(writing);
  co_return !error;
}

bool Connection::has_ended() { return !socket_->is_open() || is_ready(socket_->native_handle(), POLLRDHUP); }

void Connection::set_deadline(std::optional<Duration> timeout) {
  deadline_.cancel();
  if (!timeout) return;
  deadline_.expires_after(*timeout);
  deadline_.async_wait([weak = std::weak_ptr(socket_)](const boost::system::error_code& cancelled) {
    if (const auto socket = weak.lock(); socket && !cancelled) close_socket(*socket);
  });
}

void Connection::stop_sending() {
  ::shutdown(socket_->native_handle(), SHUT_WR);
  set_deadline(linger_time);
}

void Connection::close() { close_socket(*socket_); }

Task<> sleep_for(Duration duration) {
  const auto executor = co_await asio::this_coro::executor;
  asio::steady_timer timer(executor, duration);
  co_await timer.async_wait(asio::use_awaitable);
}

}  // namespace pillion::sandbox
