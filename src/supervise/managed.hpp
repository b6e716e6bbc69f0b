#pragma once

#include "base/scheduler.hpp"
#include "supervise/launcher.hpp"
#include "supervise/process.hpp"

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
};

/// A process whose children this Pillion spawns itself, as its owner sees it.
class Managed : public Process {
 public:
  /// While `blocker` is not empty a new run waits, with it as its detail. A run under way is not touched.
  virtual void wait_for(std::string blocker) = 0;

  /// Takes effect with the next child.
  virtual void reconfigure(config::Process spec) = 0;

  /// From now on nothing starts or restarts.
  virtual void freeze() = 0;

  /// SIGKILL for the tree, now. A run that was not stopping goes on with a new child.
  virtual void kill(std::string_view reason) = 0;
};

}  // namespace pillion::supervise
