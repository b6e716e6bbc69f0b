#pragma once

#include <cstdint>
#include <string>

#include "base/backoff.hpp"
#include "logs/lines.hpp"

namespace pillion::core {

/// An entry on which Core fails or times out even when it comes alone. It is tried again now and then, and
/// given up only if it keeps failing while other lines get through: Core may be failing on all of them.
struct SetAside {
  static constexpr unsigned most_strikes = 10;

  logs::LineNumber line = 0;
  std::string text{};
  unsigned tries = 0;
  unsigned strikes = 0;
  std::uint64_t lines_accepted = 0;  ///< From the whole worker, at its last strike.
  Instant retry_at{};

  bool is_to_blame(std::uint64_t accepted_so_far) const {
    return strikes > 1 || accepted_so_far != lines_accepted;
  }

  void failed(Instant now, std::uint64_t accepted_so_far) {
    if (accepted_so_far != lines_accepted) ++strikes;
    lines_accepted = accepted_so_far;
    retry_at = now + backoff_delay(2s, 5min, tries++, 0);
  }
};

}  // namespace pillion::core
