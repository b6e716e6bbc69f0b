#include "sandbox/net/write_lock.hpp"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace pillion::sandbox {

Task<> WriteLock::acquire() {
  if (!std::exchange(held_, true)) co_return;
  const auto executor = co_await asio::this_coro::executor;
  asio::steady_timer turn(executor, asio::steady_timer::time_point::max());
  waiting_.push_back(&turn);
  boost::system::error_code cancelled;
  co_await turn.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
}

void WriteLock::release() {
  held_ = !waiting_.empty();
  if (!held_) return;
  waiting_.front()->cancel();
  waiting_.pop_front();
}

}  // namespace pillion::sandbox
