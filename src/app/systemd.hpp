#pragma once

#include <set>
#include <string>

#include "control/supervisor.hpp"

namespace pillion::app {

/// Keeps systemd informed: readiness, a status line, the watchdog, and more time when that is needed.
class Systemd {
 public:
  /// Null unless NOTIFY_SOCKET is set. `changed` says when a process did.
  static std::unique_ptr<Systemd> connect(Scheduler& scheduler, const control::Supervisor& supervisor,
                                          Observers& changed);

  Systemd(Scheduler& scheduler, const control::Supervisor& supervisor, Observers& changed,
          std::string address);

 private:
  void refresh();
  bool still_starting();
  bool job_running() const;
  void feed_watchdog();

  const control::Supervisor& supervisor_;
  std::string address_;
  Duration watchdog_period_{};
  bool ready_ = false;
  bool stopping_ = false;
  std::set<std::string> settled_;  ///< Those that have been ready, or restarted.
  std::string status_;
  Subscription subscription_;
  Timer soon_;
  Timer periodic_;
  Timer watchdog_;
};

}  // namespace pillion::app
