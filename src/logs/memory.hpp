#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "base/scheduler.hpp"
#include "base/shortage.hpp"

/// How output lives within a limit on memory.
namespace pillion::logs {

/// A bound on a queue or a cache, made smaller where RLIMIT_AS or RLIMIT_DATA is too low for all of them.
inline std::uint64_t scaled_to_limits(std::uint64_t bound) {
  constexpr rlim_t ample = rlim_t{192} << 20U;
  static const rlim_t room = [] {
    rlim_t least = ample;
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
      if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) least = std::min(least, limit.rlim_cur);
    }
    return std::max(least, ample / 8);
  }();
  return bound * room / ample;
}

/// How many bytes of lines each of this many cursors may load at a time.
inline std::size_t load_share(std::size_t cursors) {
  const std::size_t budget = scaled_to_limits(std::size_t{4} << 20U);
  return std::clamp<std::size_t>(budget / (cursors + 1), 4096, budget / 4);
}

/// Runs the action, and says so and gives false if it ran out of memory. Call from the loop's thread.
template <typename Action>
bool had_memory_for(const Action& action) {
  try {
    action();
    return true;
  } catch (const std::bad_alloc&) {
    contain([] { say_shortage({"out of memory", ENOMEM}); });
    return false;
  }
}

/// For a timer's own action, which must be safe to begin again.
template <typename Action>
void run_or_retry(Timer& timer, const Action& action) {
  if (!had_memory_for(action)) timer.after(100ms);
}

}  // namespace pillion::logs
