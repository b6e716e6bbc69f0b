#pragma once

#include <optional>

#include "base/scheduler.hpp"
#include "supervise/failure.hpp"
#include "supervise/launcher.hpp"

namespace pillion::supervise {

/// What every process of one Pillion shares. It outlives them.
struct Context {
  Scheduler& scheduler;
  Launcher& launcher;
  /// How long Pinboard's requests have to finish before a child is stopped. Zero if it sends none.
  Duration drain_timeout{};
  /// The same for those of `expose`, and in a shutdown, which must leave time for the stop.
  Duration expose_drain_timeout{};
  Duration last_expose_drain_timeout{};
  /// The console does not show notes, so those that tell of trouble are also given as diagnostics.
  bool diagnose_trouble = false;
  /// Takes the place of each process's `stop_signal`. 0 if the children have had it from elsewhere.
  std::optional<int> stop_signal{};
  bool recalls_orders = true;  ///< Those that were given to an earlier Pillion.
  /// Pillion stands in front of one command. It then keeps quiet about spawns, and runs a `now` job
  /// whatever was ordered before, since that is what it was called for.
  bool wraps_command = false;

  /// Hears of each failure, with the name of its process. It must give no order from inside.
  std::function<void(const std::string& name, const Failure&)> on_failure = [](const auto&, const auto&) {};
};

}  // namespace pillion::supervise
