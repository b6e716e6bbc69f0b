#include "app/systemd_unit.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"

namespace pillion::app {
namespace {

std::optional<std::int64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? parse_integer<std::int64_t>(text) : std::nullopt;
}

}  // namespace

SystemdUnit SystemdUnit::read() {
  SystemdUnit unit{.is_main_process = number_in("SYSTEMD_EXEC_PID") == ::getpid(),
                   .has_sockets = number_in("LISTEN_PID") == ::getpid()};
  if (const char* address = std::getenv("NOTIFY_SOCKET")) unit.notify_socket = address;
  const std::int64_t limit = number_in("WATCHDOG_USEC").value_or(0);
  if (limit > 0 && number_in("WATCHDOG_PID").value_or(::getpid()) == ::getpid())
    unit.watchdog = std::min<std::int64_t>(limit, 24h / 1us) * 1us;
  return unit;
}

supervise::SystemLauncher::Handover SystemdUnit::handover(bool with_watchdog) const {
  supervise::SystemLauncher::Handover handover;
  const auto hand_over = [&](const char* pid_variable, std::initializer_list<const char*> others) {
    handover.pid_variables.emplace_back(pid_variable);
    for (const char* name : others) {
      if (const char* value = std::getenv(name)) handover.variables[name] = value;
    }
  };
  if (is_main_process) hand_over("SYSTEMD_EXEC_PID", {});
  if (has_sockets) hand_over("LISTEN_PID", {"LISTEN_FDS", "LISTEN_FDNAMES"});
  if (watchdog && with_watchdog) hand_over("WATCHDOG_PID", {"WATCHDOG_USEC"});
  return handover;
}

}  // namespace pillion::app
