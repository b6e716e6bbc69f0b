#include "app/modes.hpp"

#include <malloc.h>
#include <unistd.h>

#include "app/own_processes.hpp"
#include "app/reloader.hpp"
#include "base/log.hpp"
#include "config/project.hpp"
#include "link/sockets.hpp"
#include "os/random.hpp"

namespace pillion::app {
namespace {

[[noreturn]] void run_command(config::Config config) {
  App app(std::move(config), {.wraps_command = true});
  OwnProcesses own(app, true);
  Services& services = app.services;
  std::optional<Overlaps> overlaps;
  if (services.core && services.checkpoints && !app.config.core->operator_user.empty()) {
    overlaps.emplace(*services.disk, services.logs->store(), *services.core, app.config.state_dir,
                     app.config.processes.front().name);
  }
  app.serve(own.table,
            own.and_hooks(steps_to_stop(own.table, services.core.get(), overlaps ? &*overlaps : nullptr)));
  app.fails_on_lost_output = true;
  own.share_systemd();
  WrapperPolicy policy(*app.shutdown, own.table, own.context,
                       {.witness = app.witness ? &*app.witness : nullptr});
  app.run(policy, [&] { own.table.apply(app.config.processes); });
}

/// Enters the project in the register of names. Gives the entry if it is new.
std::string enter_project(config::Config& config, const ReadConfig& read_again) {
  using config::Registered;
  Registered registered = config::register_project(config.file, config.register_entry);
  // A project with a folder of the same name, starting at the same moment, was first. This gives a new name.
  if (registered == Registered::by_another) {
    const auto scale = config.scale;
    config = read_again().value_or(config);
    config.scale = scale;
    registered = config::register_project(config.file, config.register_entry);
  }
  return registered == Registered::now ? config.register_entry : "";
}

[[noreturn]] void run_project(config::Config config, ReadConfig read_again) {
  // The state under that name may be that of a project that is running, and has yet to enter itself.
  const auto withdraw = [entry = enter_project(config, read_again)] { ::unlink(entry.c_str()); };
  App app(std::move(config), {}, withdraw);
  OwnProcesses own(app, false);
  app.serve(own.table, own.and_hooks(steps_to_stop(own.table, app.services.core.get())));
  app.tell_systemd();
  Reloader reloader(app.loop, app.config, own.table, own.exposed, *app.services.logs, std::move(read_again));
  app.supervisor->reload = std::bind_front(&Reloader::reload, &reloader);
  SupervisorPolicy policy(*app.shutdown, own.table, [&] { reloader.reload([](const auto&) {}); });
  app.run(policy, [&] {
    own.table.apply(std::exchange(app.config.processes, {}));
    if (app.services.checkpoints)
      settle_removed(own.table, *app.services.checkpoints, app.services.core != nullptr,
                     app.services.otlp != nullptr, app.config.left_out);
    ::malloc_trim(0);  // Reading a large file leaves much free heap behind.
  });
}

[[noreturn]] void run_shim(config::Config config) {
  App app(std::move(config), {.wraps_command = true, .is_linked = true});
  OwnProcesses own(app, true);
  own.table.apply(app.config.processes, true);
  link::Shim shim(own.context, *own.table.units().front(), os::random_hex(8),
                  link::dial(app.loop, app.config.link));
  app.serve(own.table, own.and_hooks(steps_to_stop(own.table, shim)));
  own.share_systemd();
  WrapperPolicy policy(*app.shutdown, own.table, own.context,
                       {.witness = app.witness ? &*app.witness : nullptr, .is_container = true});
  app.run(policy, [] {});
}

[[noreturn]] void run_sidecar(config::Config config) {
  App app(std::move(config), {.is_linked = true});
  core::Client* core = app.services.core.get();
  pinboard::Client* pinboard = app.services.pinboard.get();
  link::Listener listener;
  if (const Result<> opened = listener.open(app.config.link); !opened) app.refuse_to_start(opened.error());
  app.services.open_link_checkpoints(app.loop, app.config);
  link::Sidecar sidecar(app.loop, app.services.logs->store(), *app.services.checkpoints,
                        pinboard ? app.config.pinboard->drain_timeout : 0s,
                        core != nullptr || app.services.otlp != nullptr);
  sidecar.on_joined = [&](link::RemoteProcess& process) {
    if (!pinboard || !process.is_attached() || process.spec().namespaces.empty()) return;
    pinboard->attach(process, process);
    std::vector<std::string> served;
    for (const supervise::Process* one : sidecar.processes())
      std::ranges::copy(one->spec().namespaces, std::back_inserter(served));
    if (const auto sound = pinboard::check_namespaces(*app.config.pinboard, served); !sound)
      log::warning("{}", sound.error().message);
  };
  sidecar.on_left = [pinboard](const link::RemoteProcess& process) {
    if (pinboard) pinboard->detach(process, false);
  };
  app.services.report(sidecar);

  app.serve(sidecar, steps_to_stop(sidecar, core));
  app.tell_systemd();
  SupervisorPolicy policy(*app.shutdown);
  app.run(policy, [&] {
    if (app.config.only_checks) ::_exit(0);
    listener.admit(app.loop, sidecar);
  });
}

}  // namespace

void run_mode(config::Config config, ReadConfig read_again) {
  switch (config.mode) {
    case config::Mode::run: run_command(std::move(config));
    case config::Mode::up: run_project(std::move(config), std::move(read_again));
    case config::Mode::shim: run_shim(std::move(config));
    case config::Mode::sidecar: run_sidecar(std::move(config));
  }
  std::unreachable();
}

}  // namespace pillion::app
