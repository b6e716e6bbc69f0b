#include "pinboard/departure.hpp"

namespace pillion::pinboard {

Departure::Departure(Instant now, Instant exit_by, bool is_stateless)
    : stop_telling_at_(now + 1s), exit_by_(exit_by), is_stateless_(is_stateless) {}

bool Departure::follow(Instant now, const Lease& lease, bool pinboard_knows) {
  if (deadlines_ || lease.in_flight() || (!pinboard_knows && now < stop_telling_at_)) return false;
  deadlines_ = lease.deadlines();
  if (is_stateless_) {
    // Pinboard counts from when it got the last call, and what it forwards at the very end is on its way.
    stop_at_ = std::min(stop_at_, now + lease.length() + 100ms);
  } else {
    stop_at_ = std::min(stop_at_, deadlines_->evict_at);
    renew_at_ = deadlines_->evict_at + ((deadlines_->force_at - deadlines_->evict_at) / 2);
  }
  return true;
}

std::optional<Instant> Departure::next_step(Instant now) const {
  for (const Instant when : {deadlines_ ? stop_at_ : stop_telling_at_, renew_at_}) {
    if (when > now && when != Instant::max()) return when;
  }
  return std::nullopt;
}

}  // namespace pillion::pinboard
