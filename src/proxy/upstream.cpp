#include "proxy/upstream.hpp"

#include <algorithm>

#include "base/shortage.hpp"

namespace pillion::proxy {
namespace {

/// A connection that was closed shows it long before this much has been sent.
constexpr std::size_t repeat_limit = std::size_t{256} << 10U;

}  // namespace

Upstream::Upstream(Context& context, os::BufferedSocket::Owner& user, std::function<void()> on_overdue)
    : context_(context),
      user_(user),
      request_(context.spares.take()),
      overdue_(context.listener.loop(), std::move(on_overdue)) {}

Upstream::Outcome Upstream::open(std::uint16_t port, bool idempotent) {
  port_ = port;
  idempotent_ = idempotent;
  tried_other_address_ = false;
  address_ = context_.pool.last_tried(port);
  return context_.queues.any_waiting(port) ? wait_for_room() : take_or_connect();
}

Upstream::Outcome Upstream::take_or_connect() {
  connection_ = context_.pool.take(port_, user_);
  return connection_ ? send_request() : connect();
}

Upstream::Outcome Upstream::connect() {
  connection_.reset();
  if (!context_.listener.make_room()) return Outcome::unreachable;
  auto connection = context_.pool.connect(port_, address_, user_);
  const auto out_of_descriptors = [&] {
    return connection.error().code == EMFILE || connection.error().code == ENFILE;
  };
  if (!connection && out_of_descriptors() && context_.listener.shed()) return connect();
  if (!connection && is_shortage(connection.error().code)) return Outcome::unreachable;
  if (!connection) return try_other_address();
  connection_ = std::move(*connection);
  return send_request();
}

Upstream::Outcome Upstream::send_request() {
  connection_->socket().send(request_);
  return connection_->socket().congested() && !connected() ? wait_for_room() : on_drained();
}

Upstream::Outcome Upstream::on_drained() {
  if (!connected()) return recover();
  stop_waiting();
  return Outcome::under_way;
}

/// On loopback only a full backlog delays a connection, and the kernel would wait a second to try again.
Upstream::Outcome Upstream::wait_for_room() {
  const Instant now = context_.listener.loop().now();
  if (!place_) {
    place_ = std::make_unique<BacklogQueues::Place>(context_.queues, port_, overdue_);
    waiting_since_ = now;
  }
  if (place_->first()) {
    pause_ = std::clamp<Duration>(pause_ * 3 / 2, 1ms, 100ms);
    overdue_.at(now + pause_);
  } else {
    connection_.reset();
  }
  return Outcome::under_way;
}

void Upstream::stop_waiting() {
  place_.reset();
  overdue_.cancel();
}

Upstream::Outcome Upstream::keep_trying() {
  if (connected()) return on_drained();
  if (context_.listener.loop().now() - waiting_since_ >= context_.timeouts.connect)
    return Outcome::unreachable;
  return take_or_connect();
}

Upstream::Outcome Upstream::try_other_address() {
  if (tried_other_address_) {
    connection_.reset();
    stop_waiting();
    return may_have_arrived_ ? Outcome::unreachable : Outcome::refused;
  }
  tried_other_address_ = true;
  address_ = address_ == Loopback::ipv4 ? Loopback::ipv6 : Loopback::ipv4;
  return connect();
}

bool Upstream::may_repeat() const {
  return connection_->reused() && !request_.empty() && (idempotent_ || connection_->closed_before_request());
}

Upstream::Outcome Upstream::recover() {
  if (may_repeat()) {
    may_have_arrived_ = !connection_->closed_before_request();
    return connect();
  }
  return connection_->reused() || connected() ? Outcome::lost : try_other_address();
}

void Upstream::send(std::string_view before, std::string_view data, std::string_view after) {
  if (!connection_->reused() || request_.size() > repeat_limit) commit();
  if (!request_.empty()) request_.append(before).append(data).append(after);
  connection_->socket().send(before, data, after);
}

void Upstream::commit() {
  stop_waiting();
  context_.spares.put_back(request_);
}

void Upstream::close(bool reusable) {
  commit();
  if (reusable && connection_ && !connection_->socket().congested() && connection_->socket().error() == 0) {
    context_.pool.put_back(std::move(connection_));
    context_.queues.call_first(port_);
  }
  connection_.reset();
}

}  // namespace pillion::proxy
