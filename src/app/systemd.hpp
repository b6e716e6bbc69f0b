#pragma once

#include <set>
#include <string>

#include "app/systemd_unit.hpp"
#include "control/supervisor.hpp"

namespace pillion::app {

/// Keeps systemd informed: readiness, a status line, the watchdog, and more time when that is needed.
class Systemd {
 public:
  Systemd(Scheduler& scheduler, const control::Supervisor& supervisor, SystemdUnit unit);

 private:
  void refresh();
  bool still_starting();
  bool job_running() const;
  void feed_watchdog();

  const control::Supervisor& supervisor_;
  SystemdUnit unit_;
  bool ready_ = false;
  bool told_stopping_ = false;
  std::set<std::string> settled_;  ///< Those that have been ready, or restarted.
  std::string status_;
  Subscription subscription_;
  Timer soon_;
  Timer periodic_;
  Timer watchdog_;
};

}  // namespace pillion::app
