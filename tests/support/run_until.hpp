#pragma once

#include <functional>

#include "os/loop.hpp"

namespace pillion::test {

/// Turns the real loop until the condition holds. False if it still does not after `limit`.
inline bool run_until(os::Loop& loop, const std::function<bool()>& condition, Duration limit = 20s) {
  const Instant deadline = loop.now() + limit;
  Timer pause(loop, [&] { loop.stop(); });
  while (!condition()) {
    if (loop.now() > deadline) return false;
    pause.after(1ms);
    loop.run();
  }
  return true;
}

}  // namespace pillion::test
