#include "proxy/upstream.hpp"

#include <algorithm>

namespace pillion::proxy {
namespace {

/// A connection that was closed shows it long before this much has been sent.
constexpr std::size_t repeat_limit = std::size_t{256} << 10U;

}  // namespace

Upstream::Upstream(Context& context, http::Channel::Owner& user, std::function<void()> on_overdue)
    : context_(context),
      user_(user),
      request_(context.spares.take()),
      overdue_(context.listener.loop(), std::move(on_overdue)) {}

Upstream::Outcome Upstream::open(std::uint16_t port, bool idempotent) {
  port_ = port;
  idempotent_ = idempotent;
  address_ = context_.pool.last_tried(port);
  link_ = context_.pool.take(port, user_);
  return link_ ? send_request() : connect();
}

Upstream::Outcome Upstream::connect() {
  link_.reset();
  auto link = context_.pool.connect(port_, address_, user_);
  const auto out_of_descriptors = [&] { return link.error().code == EMFILE || link.error().code == ENFILE; };
  if (!link && out_of_descriptors() && context_.listener.shed()) return connect();
  if (!link) return try_other_address();
  link_ = std::move(*link);
  return send_request();
}

Upstream::Outcome Upstream::send_request() {
  link_->channel().send(request_);
  if (connected()) return Outcome::under_way;
  if (link_->channel().error() != 0) return recover();
  // On loopback only a full backlog delays a connection, and the kernel would wait a second to try again.
  const Duration delay = std::clamp<Duration>(waited_ / 2, 5ms, 200ms);
  waited_ += delay;
  overdue_.after(delay);
  return Outcome::under_way;
}

Upstream::Outcome Upstream::keep_trying() {
  if (connected()) return Outcome::under_way;
  if (waited_ >= context_.timeouts.connect) return Outcome::unreachable;
  link_ = context_.pool.take(port_, user_);
  return link_ ? send_request() : connect();
}

Upstream::Outcome Upstream::try_other_address() {
  if (std::exchange(tried_other_address_, true)) return Outcome::unreachable;
  address_ = address_ == Loopback::ipv4 ? Loopback::ipv6 : Loopback::ipv4;
  return connect();
}

bool Upstream::may_repeat() const {
  return link_->reused() && !request_.empty() && (idempotent_ || link_->closed_before_request());
}

Upstream::Outcome Upstream::recover() {
  if (may_repeat()) return connect();
  return link_->reused() || connected() ? Outcome::lost : try_other_address();
}

void Upstream::send(std::string_view before, std::string_view data, std::string_view after) {
  if (!link_->reused() || request_.size() > repeat_limit) commit();
  if (!request_.empty()) request_.append(before).append(data).append(after);
  link_->channel().send(before, data, after);
}

void Upstream::commit() {
  overdue_.cancel();
  context_.spares.put_back(request_);
}

void Upstream::close(bool reusable) {
  commit();
  if (reusable && link_ && !link_->channel().congested() && link_->channel().error() == 0) {
    context_.pool.put_back(std::move(link_));
  }
  link_.reset();
}

}  // namespace pillion::proxy
