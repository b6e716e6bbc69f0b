#pragma once

#include <array>

#include "base/time.hpp"
#include "core/batch_size.hpp"

namespace pillion::core {

/// How a beat ended, as far as its lines may be to blame.
enum class BeatOutcome {
  accepted,
  refused,    ///< 400, 413, or a firewall's 403.
  timed_out,  ///< Core rolls back a beat that it could not finish, so the same batch would fail for ever.
  failed,     ///< 500.
  broke,      ///< Some other failure that lines could cause: a cut connection, a proxy's 502.
  unheard,    ///< Nobody looked at the body.
};

/// How many lines the next beat may carry. Core stores a beat under a lock for which every other worker
/// waits, and a line may cost it microseconds or milliseconds. So batches start small, follow the time that
/// Core takes, and shrink until beats get through.
class BatchLimit {
 public:
  /// Of Core's time for the lines of one beat.
  static constexpr Duration target = 80ms;

  /// No entries at all while an empty beat has to show whether the lines are at fault.
  BatchSize next() const { return is_checking_ ? BatchSize{} : limit_; }

  void settle(BatchSize sent, BeatOutcome outcome, Duration round_trip);

  /// What the latest beat took beyond the network's time.
  Duration core_time() const { return core_time_; }

 private:
  void measure(BatchSize sent, Duration round_trip);
  void grow(BatchSize sent);

  BatchSize limit_{32, full_batch.bytes};
  bool is_checking_ = false;
  BatchSize suspect_;  ///< The batch that failed, unless empty beats have failed too.

  /// The round trips of the latest beats that had next to no lines. The least is taken for the network's.
  std::array<Duration, 4> bare_trips_{Duration::max(), Duration::max(), Duration::max(), Duration::max()};
  std::size_t bare_beats_ = 0;
  Duration core_time_{};

  // A size that keeps failing is tried ever more rarely.
  BatchSize ceiling_ = full_batch;
  unsigned calm_needed_ = 1;
  unsigned calm_beats_ = 0;
};

}  // namespace pillion::core
