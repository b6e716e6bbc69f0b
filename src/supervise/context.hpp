#pragma once

#include <optional>

#include "base/scheduler.hpp"
#include "supervise/launcher.hpp"

namespace pillion::supervise {

/// What every process of one Pillion shares. It outlives them.
struct Context {
  Scheduler& scheduler;
  Launcher& launcher;
  /// The longest that a process with namespaces stays in the `draining` phase. Zero skips the phase.
  Duration drain_timeout{};
  /// The console does not show notes, so those that tell of trouble are also given as diagnostics.
  bool diagnose_trouble = false;
  /// Takes the place of each process's `stop_signal`. 0 if the children have had it from elsewhere.
  std::optional<int> stop_signal{};
  bool recalls_orders = true;  ///< Those that were given to an earlier Pillion.
  /// Pillion stands in front of one command. It then keeps quiet about spawns, and runs a `now` job
  /// whatever was ordered before, since that is what it was called for.
  bool wraps_command = false;
};

}  // namespace pillion::supervise
