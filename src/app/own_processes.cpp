#include "app/own_processes.hpp"

namespace pillion::app {

OwnProcesses::OwnProcesses(App& app, bool wraps_command)
    : launcher(app.loop, app.reaper,
               {.environment = app.config.child_environment,
                .inherited = app.inherited,
                .ca_file = app.config.ca_file,
                .transparent = wraps_command && !app.config.processes.front().is_per_id(),
                .raw_console = app.config.console == config::Console::raw}),
      context{.scheduler = app.loop,
              .launcher = launcher,
              .drain_timeout = app.config.pinboard ? app.config.pinboard->drain_timeout : 0s,
              .diagnose_trouble =
                  app.config.console == config::Console::raw || app.config.console == config::Console::off,
              .recalls_orders = !app.config.state_dir_is_for_core,
              .wraps_command = wraps_command},
      table(context, app.services.storage(std::bind_front(&OwnProcesses::output_for, this))),
      app_(app) {
  app.before_exit = [this] { launcher.release_terminal(); };
  if (app.services.core) report_to_core(table, *app.services.core);
  if (pinboard::Client* pinboard = app.services.pinboard.get()) {
    hosting_.emplace(context, table, std::bind_front(&pinboard::Client::attach, pinboard),
                     std::bind_front(&pinboard::Client::detach, pinboard));
    table.on_change = [this](supervise::Unit& unit) { hosting_->follow(unit); };
  }
}

logs::Output& OwnProcesses::output_for(const config::Process& spec) const {
  const config::Config& config = app_.config;
  for (const std::string& variable : spec.mask) {
    for (const config::Environment* environment : {&spec.env, &config.child_environment}) {
      if (environment->contains(variable)) app_.services.logs->hide(environment->at(variable));
    }
  }
  const bool captured = !config.core || config.core->capture_console;
  return app_.services.logs->output(spec.name, captured ? spec.capture : config::Capture::none);
}

void OwnProcesses::share_systemd() {
  const SystemdUnit& unit = app_.systemd_unit;
  const bool relays =
      !unit.notify_socket.empty() && launcher.transparent() && !app_.config.processes.front().ready;
  if (!relays) app_.tell_systemd();
  if (!launcher.transparent()) return;
  auto handover = unit.handover(relays);
  if (relays) {
    notify_relay_.emplace(app_.loop, *app_.supervisor, unit);
    handover.notifications = std::bind_front(&NotifyRelay::pass_on, &*notify_relay_);
  }
  launcher.hand_over(std::move(handover));
}

}  // namespace pillion::app
