#pragma once

#include "core/batch_size.hpp"

namespace pillion::core {

/// How a beat ended, as far as its lines may be to blame.
enum class BeatOutcome {
  accepted,
  refused,    ///< 400, 413, or a firewall's 403.
  timed_out,  ///< Core rolls back a beat that it could not finish, so the same batch would fail for ever.
  broke,      ///< Some other failure that lines could cause: a 500, a cut connection.
  unheard,    ///< Nobody looked at the body.
};

/// How many lines the next beat may carry. It shrinks until beats get through, and grows back.
class BatchLimit {
 public:
  /// No entries at all while an empty beat has to show whether the lines are at fault.
  BatchSize next() const { return pause_ == Pause::none ? limit_ : BatchSize{}; }

  void settle(BatchSize sent, BeatOutcome outcome);

 private:
  enum class Pause { none, one_beat, until_accepted };

  void grow();
  void shrink(BatchSize sent);
  void lift_ceiling();

  BatchSize limit_ = full_batch;
  Pause pause_ = Pause::none;
  unsigned streak_ = 0;  ///< Failures with lines, since lines were accepted or an empty beat failed too.

  // Each failure costs two whole intervals, so a size that keeps failing is tried ever more rarely.
  BatchSize ceiling_ = full_batch;
  unsigned calm_needed_ = 1;
  unsigned calm_beats_ = 0;
};

}  // namespace pillion::core
