#pragma once

#include <functional>
#include <optional>

#include "app/policy.hpp"
#include "app/services.hpp"
#include "app/systemd.hpp"
#include "app/wiring.hpp"
#include "control/api.hpp"
#include "os/reaper.hpp"
#include "os/signals.hpp"

namespace pillion::app {

/// What every Pillion has, whatever its mode. The functions in modes.hpp add the rest, and call the methods
/// here in their order.
class App {
 public:
  /// Opens the services, and ends what the last Pillion here left running. It exits if it cannot.
  App(config::Config configured, const Services::Needs& needs, std::function<void()> on_failure = {});

  /// Opens the control socket and the admin port, and readies the shutdown: Pinboard's drain, these steps,
  /// and what is to be written down.
  void serve(supervise::Workload& workload, Steps steps);

  /// Tells systemd of the processes, if it is listening.
  void tell_systemd();

  /// Calls `begin`, at once or with `fail_fast` once Core has answered, and runs until the shutdown is over.
  /// Then it ends this program.
  [[noreturn]] void run(Policy& policy, const std::function<void()>& begin);

  [[noreturn]] void refuse_to_start(const Error& error) const;

  config::Config config;
  const os::Inheritance inherited;
  os::Loop loop;
  const SystemdUnit systemd_unit;
  os::SignalWatch signals;
  std::optional<os::SignalWitness> witness;  ///< Before the Reaper, which then leaves it alone.
  os::Reaper reaper;
  Services services;
  std::optional<control::Supervisor> supervisor;  ///< From `serve` on, as is the next.
  std::optional<Shutdown> shutdown;

  const routing::ExposedPorts* exposed = nullptr;
  std::function<void()> before_exit = [] {};
  /// The command would have met a write error itself, and could not have called that a success.
  bool fails_on_lost_output = false;

 private:
  void check_core(const std::function<void()>& begin);

  std::function<void()> on_failure_;
  Policy* policy_ = nullptr;
  bool has_failed_ = false;
  std::optional<control::Api> api_;
  std::optional<Systemd> systemd_;
};

}  // namespace pillion::app
