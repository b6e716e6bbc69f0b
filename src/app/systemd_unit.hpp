#pragma once

#include <optional>
#include <string>

#include "supervise/system_launcher.hpp"

namespace pillion::app {

/// What systemd, through this process's variables, says to the main process of a unit.
struct SystemdUnit {
  static SystemdUnit read();

  /// The same for a wrapped command, in its own name. The watchdog is only for one that can answer it.
  supervise::SystemLauncher::Handover handover(bool with_watchdog) const;

  bool is_main_process = false;
  std::string notify_socket{};  ///< Empty for none.
  std::optional<Duration> watchdog{};
  bool has_sockets = false;
};

}  // namespace pillion::app
