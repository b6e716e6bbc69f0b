#pragma once

#include "app/app.hpp"
#include "app/notify_relay.hpp"
#include "instances/hosting.hpp"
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

  supervise::SystemLauncher launcher;
  supervise::Context context;
  supervise::Table table;
  routing::ExposedPorts exposed;

 private:
  logs::Output& output_for(const config::Process& spec) const;

  App& app_;
  std::optional<instances::Hosting> hosting_;
  std::optional<NotifyRelay> notify_relay_;
};

}  // namespace pillion::app
