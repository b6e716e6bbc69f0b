#include "core/batch_limit.hpp"

#include <algorithm>

namespace pillion::core {
namespace {

BatchSize fraction_of(BatchSize load, std::size_t divisor) {
  return {std::max<std::size_t>(load.entries / divisor, 1), std::max<std::size_t>(load.bytes / divisor, 1)};
}

}  // namespace

void BatchLimit::settle(BatchSize sent, BeatOutcome outcome) {
  if (outcome == BeatOutcome::accepted) {
    if (sent.entries > 0) streak_ = 0;
    if (pause_ == Pause::none) grow();
    pause_ = Pause::none;
  } else if (sent.entries == 0) {
    streak_ = 0;
    lift_ceiling();
    if (pause_ == Pause::one_beat) pause_ = Pause::none;
  } else if (outcome == BeatOutcome::broke) {
    if (++streak_ >= 2) pause_ = Pause::one_beat;
    if (streak_ > 2) shrink(sent);
  } else if (outcome != BeatOutcome::unheard) {
    if (++streak_ >= 2 || sent.entries == 1) pause_ = Pause::until_accepted;
    shrink(sent);
  }
}

void BatchLimit::grow() {
  if (limit_ == full_batch) lift_ceiling();
  if (++calm_beats_ >= calm_needed_) ceiling_ = full_batch;
  limit_ = {std::min(limit_.entries * 2, ceiling_.entries), std::min(limit_.bytes * 2, ceiling_.bytes)};
}

void BatchLimit::shrink(BatchSize sent) {
  constexpr unsigned most_calm_needed = 256;

  limit_ = fraction_of(sent, 8);
  ceiling_ = fraction_of(sent, 2);
  calm_beats_ = 0;
  calm_needed_ = std::min(calm_needed_ * 2, most_calm_needed);
  // One line that fails says nothing about how many Core can take.
  if (sent.entries == 1) lift_ceiling();
}

void BatchLimit::lift_ceiling() {
  ceiling_ = full_batch;
  calm_needed_ = 1;
}

}  // namespace pillion::core
