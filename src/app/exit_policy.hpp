#pragma once

#include <optional>
#include <set>

#include "supervise/status.hpp"

/// When the end of a run is the end of Pillion, and with what status. Neither policy does I/O.
namespace pillion::app {

/// For `up`: call at the end of each run. Gives Pillion's exit status if it is to shut down.
std::optional<int> supervisor_exit(const config::Process& spec, const supervise::Status& status);

/// For `run` and `shim`, which end as their command did.
class WrapperExit {
 public:
  /// With `mirrors_signals`, Pillion dies of any signal that kills its command: systemd tells those apart.
  explicit WrapperExit(bool mirrors_signals = false) : mirrors_signals_(mirrors_signals) {}

  /// Call on each change. True when the child is ending on an interrupt, and so is not to be restarted.
  bool is_interrupted(const supervise::Status& status) const;

  /// Call at the end of each run. True when Pillion is to shut down because of it.
  bool run_ended(const config::Process& spec, const supervise::Status& status, bool is_shutting_down);

  /// Pillion got this signal.
  void received(int signal) { signals_received_.insert(signal); }
  /// An INT or QUIT was passed on to the child.
  void interrupted(int signal, const supervise::Status& status);
  /// The command has lived through it, so a later end has another cause.
  void forget_interrupt() { interrupt_ = 0; }

  /// The shutdown ran out of time while the command lived.
  void cut_short() { outcome_ = os::ExitStatus::killed_by(SIGKILL); }

  /// With a signal, Pillion got that and its command died of it. Pillion must then die of it too: a shell
  /// goes on with its loop, and systemd calls the stop a failure, after a mere exit status.
  os::ExitStatus outcome() const;

 private:
  bool mirrors_signals_;
  std::set<int> signals_received_;
  int interrupt_ = 0;
  std::uint64_t interrupted_child_ = 0;
  os::ExitStatus outcome_;
};

}  // namespace pillion::app
