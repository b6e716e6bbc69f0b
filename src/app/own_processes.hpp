#pragma once

#include "app/app.hpp"
#include "app/notify_relay.hpp"
#include "guards/guards.hpp"
#include "instances/hosting.hpp"
#include "os/clock_watch.hpp"
#include "os/worker.hpp"
#include "routing/exposed_ports.hpp"
#include "supervise/system_launcher.hpp"

namespace pillion::app {

/// A Table of real children, connected to the App's lines, checkpoints, Core and Pinboard, with
/// its exposed ports open. It is empty at first.
class OwnProcesses {
 public:
  OwnProcesses(App& app, bool wraps_command);

  /// For a wrapped command, after `App::serve`: it gets what systemd meant for the unit's main process, and
  /// speaks to systemd itself unless it has a `ready` probe.
  void share_systemd();

  /// These steps of a shutdown, and then a wait for the calls of `on_failure`.
  Steps and_hooks(Steps steps);

  supervise::SystemLauncher launcher;
  supervise::Context context;
  supervise::Table table;
  routing::ExposedPorts exposed;

 private:
  logs::Output& output_for(const config::Process& spec) const;

  guards::Guards::Options guard_options();

  App& app_;
  os::Worker sampler_;  ///< Of memory.
  std::unique_ptr<state::Checkpoint> shim_schedule_;
  guards::Guards guards_;
  std::optional<os::ClockWatch> clock_watch_;
  std::optional<instances::Hosting> hosting_;
  std::optional<NotifyRelay> notify_relay_;
};

}  // namespace pillion::app
