#include "sandbox/net/listener.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace pillion::sandbox {
namespace {

/// A task that throws has met a bug or run out of memory, which ends the sandbox with its message.
void spawn(const asio::any_io_executor& executor, Task<> task) {
  asio::co_spawn(executor, std::move(task), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
}

std::unexpected<Error> cannot_listen(std::uint16_t port, const boost::system::system_error& error) {
  return fail_errno(format("cannot listen on 127.0.0.1:{}", port), error.code().value());
}

}  // namespace

Result<> Listener::open(std::optional<std::uint16_t> chosen, std::uint16_t usual) {
  auto opened = bind(chosen.value_or(usual));
  if (opened) opened = set_up(true);
  return opened || chosen ? opened : open(0, usual);
}

Result<> Listener::bind(std::uint16_t port) try {
  acceptor_ = Tcp::acceptor(acceptor_.get_executor(), Tcp::v4());
  acceptor_.set_option(Tcp::acceptor::reuse_address(true));
  acceptor_.bind({asio::ip::address_v4::loopback(), port});
  port_ = acceptor_.local_endpoint().port();
  return {};
} catch (const boost::system::system_error& error) {
  return cannot_listen(port, error);
}

Result<> Listener::set_up(bool up) try {
  if (up == up_) return {};
  if (up) acceptor_.listen();
  up_ = up;
  if (!up) return bind(port_);
  spawn(acceptor_.get_executor(), accept_connections());
  return {};
} catch (const boost::system::system_error& error) {
  return cannot_listen(port_, error);
}

Task<> Listener::accept_connections() {
  while (up_) {
    boost::system::error_code error;
    Tcp::socket socket = co_await acceptor_.async_accept(asio::redirect_error(asio::use_awaitable, error));
    if (error == asio::error::operation_aborted) break;
    if (error) {
      co_await sleep_for(50ms);  // Out of descriptors, most likely.
    } else {
      spawn(acceptor_.get_executor(), serve_(std::move(socket)));
    }
  }
}

}  // namespace pillion::sandbox
