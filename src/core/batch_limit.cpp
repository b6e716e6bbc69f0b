#include "core/batch_limit.hpp"

#include <algorithm>

namespace pillion::core {
namespace {

BatchSize fraction_of(BatchSize size, std::size_t divisor) {
  return {std::max<std::size_t>(size.entries / divisor, 1), std::max<std::size_t>(size.bytes / divisor, 1)};
}

}  // namespace

void BatchLimit::settle(BatchSize sent, BeatOutcome outcome, Duration round_trip) {
  core_time_ = {};
  if (outcome != BeatOutcome::accepted) {
    suspect_ = {};
    if (sent.entries == 0 || outcome == BeatOutcome::unheard) return;
    is_checking_ = true;
    // One line that fails says nothing about how many Core can take.
    if (sent.entries == 1) {
      ceiling_ = full_batch;
      calm_needed_ = 1;
    } else {
      suspect_ = sent;
      limit_ = fraction_of(sent, 8);
    }
    return;
  }

  measure(sent, round_trip);
  if (suspect_.entries > 0) {
    constexpr unsigned most_calm_needed = 1024;
    ceiling_ = fraction_of(std::exchange(suspect_, {}), 2);
    calm_beats_ = 0;
    calm_needed_ = std::min(calm_needed_ * 2, most_calm_needed);
  } else if (core_time_ > target && sent.entries > 0) {
    limit_.entries = std::max<std::size_t>(target * sent.entries / core_time_, 1);
  } else if (!is_checking_) {
    grow(sent);
  }
  is_checking_ = false;
}

void BatchLimit::measure(BatchSize sent, Duration round_trip) {
  if (sent.entries <= 2) bare_trips_.at(bare_beats_++ % bare_trips_.size()) = round_trip;
  Duration& network = *std::ranges::min_element(bare_trips_);
  network = std::min(network, round_trip);
  core_time_ = round_trip - network;
}

void BatchLimit::grow(BatchSize sent) {
  constexpr std::size_t step = 4;
  if (++calm_beats_ >= calm_needed_) ceiling_ = full_batch;
  if (limit_ == full_batch) calm_needed_ = 1;
  limit_.bytes = std::min(limit_.bytes * step, ceiling_.bytes);
  // Only what was sent has been timed.
  const std::size_t in_time = target * sent.entries / std::max<Duration>(core_time_, target / step);
  limit_.entries = std::min(std::max(limit_.entries, in_time), ceiling_.entries);
}

}  // namespace pillion::core
