#include "logs/pacer.hpp"

#include <algorithm>
#include <utility>

namespace pillion::logs {
namespace {

constexpr int streak_to_pause = 8;

/// A child that waits for an answer to each line gains nothing from a pause, so it is seldom tried again.
constexpr int streak_after_no_gain = -256;

}  // namespace

Duration Pacer::after_read(Instant now, std::size_t bytes, std::size_t capacity) {
  const Duration elapsed = now - std::exchange(last_read_, now);
  const std::size_t aim = capacity / 2;
  if (unpaused_ == 0) {
    streak_ = bytes > 0 && bytes < aim / 2 && elapsed < longest_pause ? streak_ + 1 : std::min(streak_, 0);
    if (streak_ < streak_to_pause) return {};
    unpaused_ = bytes;
  } else if (bytes < 2 * unpaused_ || bytes >= capacity - (capacity / 8)) {
    streak_ = bytes > 0 && bytes < 2 * unpaused_ ? streak_after_no_gain : 0;
    unpaused_ = 0;
    return {};
  }
  const Duration to_fill = std::min(elapsed, 2 * longest_pause) * static_cast<Duration::rep>(aim) /
                           static_cast<Duration::rep>(bytes);
  return std::clamp<Duration>(to_fill, 1us, longest_pause);
}

}  // namespace pillion::logs
