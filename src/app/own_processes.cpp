#include "app/own_processes.hpp"

#include "app/shim_schedule.hpp"
#include "base/file.hpp"
#include "os/proc.hpp"

namespace pillion::app {
namespace {

/// Only one child at a time can have Pillion's stdin and terminal, and stand for it before systemd.
bool has_one_child(const config::Process& spec) {
  return !spec.is_per_id() && spec.replicas == 1 && spec.replace == config::Replace::stop_first;
}

}  // namespace

OwnProcesses::OwnProcesses(App& app, bool wraps_command)
    : launcher(app.loop, app.reaper,
               {.environment = app.config.child_environment,
                .inherited = app.inherited,
                .ca_file = app.config.ca_file,
                .transparent = wraps_command && has_one_child(app.config.processes.front()),
                .raw_console = app.config.console == config::Console::raw}),
      context{.scheduler = app.loop,
              .launcher = launcher,
              .drain_timeout = app.config.pinboard ? app.config.pinboard->drain_timeout : 0s,
              .expose_drain_timeout = app.config.drain_timeout,
              .last_expose_drain_timeout = std::min(
                  app.config.drain_timeout, app.config.shutdown_timeout.value_or(Duration::max()) / 2),
              .diagnose_trouble =
                  app.config.console == config::Console::raw || app.config.console == config::Console::off,
              .recalls_orders = !app.config.state_dir_is_minimal,
              .wraps_command = wraps_command},
      table(context, app.services.storage(std::bind_front(&OwnProcesses::output_for, this))),
      exposed(app.loop, table, app.config.drain_timeout),
      app_(app),
      sampler_(app.loop),
      guards_(context, table, guard_options()) {
  if (const Result<> opened = exposed.open(app.config.processes); !opened)
    app.refuse_to_start(opened.error());
  app.exposed = &exposed;
  table.first_counts = app.config.scale;
  app.before_exit = [this] { launcher.release_terminal(); };
  app.services.report(table);
  if (pinboard::Client* pinboard = app.services.pinboard.get()) {
    const auto detach = [pinboard](supervise::Unit& unit) {
      pinboard->detach(unit, true);
      unit.checkpoint().save(pinboard::RememberedIds::section, "");
    };
    hosting_.emplace(context, table, std::bind_front(&pinboard::Client::attach, pinboard), detach);
  }
  table.on_change = [this](supervise::Unit& unit) {
    exposed.follow(unit);
    if (hosting_) hosting_->follow(unit);
    guards_.follow(unit);
  };
}

guards::Guards::Options OwnProcesses::guard_options() {
  const config::Config& config = app_.config;
  const auto checkpoint = [this, &config](supervise::Unit& unit) -> state::Checkpoint& {
    if (config.mode != config::Mode::shim) return unit.checkpoint();
    if (!shim_schedule_)
      shim_schedule_ = open_shim_schedule(*app_.services.disk, config.link, unit.spec().name);
    return *shim_schedule_;
  };
  const auto watch_clock = [this] {
    if (!clock_watch_) clock_watch_.emplace(app_.loop, [this] { guards_.clock_stepped(); });
  };
  return {sampler_, os::own_memory, config.file.empty() ? "" : parent_directory(config.file), checkpoint,
          watch_clock};
}

Steps OwnProcesses::and_hooks(Steps steps) {
  steps.push_back(
      {.start = [this](const Shutdown&, const Shutdown::Done& done) { guards_.await_hooks(done); },
       .limit_on_request = 5s,
       .ends_on_force = true,
       .leaves_time = true});
  steps.push_back({[this](const Shutdown&, const Shutdown::Done& done) {
    guards_.say_unfinished();
    done();
  }});
  return steps;
}

logs::Output& OwnProcesses::output_for(const config::Process& spec) const {
  const config::Config& config = app_.config;
  for (const std::string& variable : spec.mask) {
    for (const config::Environment* environment : {&spec.env, &config.child_environment}) {
      if (environment->contains(variable)) app_.services.logs->hide(environment->at(variable));
    }
  }
  const bool captured = !config.core || config.core->capture_console || config.otlp;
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
