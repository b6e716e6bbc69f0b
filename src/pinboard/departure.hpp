#pragma once

#include "pinboard/lease.hpp"

namespace pillion::pinboard {

/// Leaving for good, as a pure state machine. No call gives an id back, so an id is dark from its child's end
/// until the lease ends. The worker therefore announces `draining`, stops renewing, and serves on while the
/// lease runs down: to its end if the child is stateless, and otherwise for as long as ids may be held.
class Departure {
 public:
  /// The rest of the time is for the children to stop in.
  static bool fits(Duration time_left, Duration lease) { return time_left >= lease * 5 / 4; }

  Departure(Instant now, Instant exit_by, bool is_stateless);

  /// Call at each change, and at `next_step`. True once: when the last call is over, and the lease runs down.
  bool follow(Instant now, const Lease& lease, bool pinboard_knows);
  std::optional<Instant> next_step(Instant now) const;

  /// The children are to be stopped now.
  void cut_short(Instant now) { stop_at_ = std::min(stop_at_, now); }
  bool is_over(Instant now) const { return now >= stop_at_; }
  Instant exit_by() const { return exit_by_; }

  /// True again if the stop takes so long that the ids would otherwise have to be ended by force.
  bool may_call(Instant now) const { return !deadlines_ || now >= renew_at_; }
  /// The ids end with their child, so nothing evicts them until force is due.
  Instant eviction_under(const Deadlines& deadlines) const {
    return deadlines == deadlines_ ? deadlines.force_at : deadlines.evict_at;
  }

 private:
  Instant stop_telling_at_;
  Instant exit_by_;
  bool is_stateless_;
  std::optional<Deadlines> deadlines_;  ///< Of the lease that runs down.
  Instant stop_at_ = Instant::max();
  Instant renew_at_ = Instant::max();
};

}  // namespace pillion::pinboard
