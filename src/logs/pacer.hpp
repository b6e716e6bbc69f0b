#pragma once

#include <cstddef>

#include "base/time.hpp"

namespace pillion::logs {

/// Decides when to leave a pipe alone for a moment. A child that writes a line at a time would cost a
/// wake-up for each; the pause gathers many, and ends before the pipe is full.
class Pacer {
 public:
  static constexpr Duration longest_pause = 1ms;

  /// How long to pause after reading `bytes` from a pipe that holds `capacity`. Zero means to watch it.
  Duration after_read(Instant now, std::size_t bytes, std::size_t capacity);

 private:
  Instant last_read_;
  int streak_ = 0;            // Small reads in quick succession.
  std::size_t unpaused_ = 0;  // What a read gave before the pauses began; 0 while there are none.
};

}  // namespace pillion::logs
