#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "config/config.hpp"
#include "supervise/process.hpp"

namespace pillion::app {

/// Decides when the end of a process is the end of Pillion, and with what status. It does no I/O.
class Ending {
 public:
  /// With `mirrors_signals`, Pillion dies of any signal that kills its command: systemd tells those apart.
  explicit Ending(config::Mode mode, bool mirrors_signals = false)
      : wraps_command_(config::wraps_command(mode)), mirrors_signals_(mirrors_signals && wraps_command_) {}

  /// Call on each change of a process. True when Pillion is to shut down because of it.
  bool observe(const config::Process& spec, const supervise::Status& status);

  /// A signal was passed on to the wrapped command. If it is INT or QUIT and ends this child, there is no
  /// restart.
  void passed_on(int signal, const supervise::Status& status);

  /// The command has lived through its INT or QUIT, so a later end has another cause.
  void forget_interrupt() { interrupt_ = 0; }

  /// A signal began the shutdown, or arrived during it.
  void requested(int signal);

  bool was_requested() const { return requested_; }

  /// Pillion itself cannot go on.
  void fail();

  /// The shutdown ran out of time while the wrapped command lived.
  void cut_short();

  int exit_code() const { return outcome_.code; }

  /// Pillion got a signal and its command died of it. Pillion must then die of it too: a shell goes on with
  /// its loop, and systemd calls the stop a failure, after a mere exit status.
  std::optional<int> fatal_signal() const;

 private:
  /// The latest run of an essential process.
  struct Run {
    std::uint64_t number = 0;
    bool spawned = false;
    bool backing_off = false;
    bool ended = false;
  };

  bool ends_pillion(const config::Process& spec, const supervise::Status& status, bool spawned) const;
  bool ended_by_interrupt(const supervise::Status& status) const;

  bool wraps_command_;
  bool mirrors_signals_;
  bool shutting_down_ = false;
  bool requested_ = false;
  std::set<int> signals_received_;
  int interrupt_ = 0;
  std::uint64_t interrupted_child_ = 0;
  std::map<std::string, Run> runs_;
  os::ExitStatus outcome_;
};

}  // namespace pillion::app
