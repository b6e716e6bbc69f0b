#pragma once

#include "pinboard/router.hpp"

namespace pillion::pinboard {

/// The wait that every drain shares: until Pinboard knows, until what it had already sent has arrived,
/// and until the requests under way by then have ended. Later ones are not waited for, because those for
/// ids that are held never stop coming.
class Drain {
 public:
  /// How often to ask again: nothing announces that a response has turned out to be a stream.
  static constexpr Duration recheck = 50ms;

  Drain(Instant now, Duration timeout) : began_(now), give_up_(now + timeout) {}

  Instant began() const { return began_; }

  /// `known_since` is when Pinboard heard of the drain, or any past time if it cannot hear.
  bool finished(Instant now, std::optional<Instant> known_since, const Router& router) {
    constexpr Duration longest_notice = 1s;
    constexpr Duration in_transit = 250ms;
    constexpr Duration quiet = 2s;

    if (now >= give_up_) return true;
    if (!before_) {
      const Instant known = known_since.value_or(began_ + longest_notice);
      const bool in_use = router.last_arrival() + quiet > began_;
      if (now < known + (in_use ? in_transit : Duration::zero())) return false;
      before_ = router.requests().next_ticket();
    }
    return !router.requests().is_busy_before(*before_);
  }

 private:
  Instant began_;
  Instant give_up_;
  std::optional<routing::Ticket> before_;
};

}  // namespace pillion::pinboard
