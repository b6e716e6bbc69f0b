#pragma once

#include "os/loop.hpp"

namespace pillion::os {

/// Says when the time of day has been set, which no Timer notices. It wakes the loop for nothing else.
class ClockWatch {
 public:
  ClockWatch(Loop& loop, std::function<void()> on_step);

 private:
  void listen();

  Loop& loop_;
  std::function<void()> on_step_;
  std::optional<Watch> watch_;
  Timer retry_;
};

}  // namespace pillion::os
