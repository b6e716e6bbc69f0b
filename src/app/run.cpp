#include "app/run.hpp"

#include <algorithm>

#include "app/app.hpp"
#include "base/exit_code.hpp"
#include "base/log.hpp"
#include "base/shortage.hpp"
#include "config/project.hpp"
#include "os/proc.hpp"

namespace pillion::app {
namespace {

bool may_use_tls(const config::Config& config) {
  return config.core || config.pinboard ||
         std::ranges::any_of(config.processes, [](const config::Process& spec) {
           return spec.ready || spec.live || spec.stop || spec.evict;
         });
}

}  // namespace

void run(config::Config config, Reload reload) {
  // A project with a folder of the same name, starting at the same moment, was first. This gives a new name.
  using config::Registered;
  Registered registered = config::register_project(config.file, config.register_entry);
  if (registered == Registered::by_another) {
    config = reload().value_or(config);
    registered = config::register_project(config.file, config.register_entry);
  }
  const std::string new_entry = registered == Registered::now ? config.register_entry : "";
  // Pillion's descriptors close on exec, but OpenSSL's do not. Looking is dear beside a short command's life.
  const auto highest = may_use_tls(config) ? os::highest_descriptor() : std::nullopt;
  os::Inheritance inherited = os::become_supervisor();
  if (highest) inherited.first_own_descriptor = std::max(*highest + 1, 3);
  if (config.core || config.pinboard || !config.secrets.empty()) os::hide_from_children();
  reserve_memory();
  os::Loop loop;
  App app(loop, inherited, std::move(config), std::move(reload));
  if (const auto started = app.start(); !started) {
    // The state under that name may be that of a project that is running, and has yet to enter itself.
    if (!new_entry.empty()) ::unlink(new_entry.c_str());
    log::error("{}", started.error().message);
    ::_exit(started.error().code == ENOTSUP ? exit_code::bad_configuration : exit_code::own_failure);
  }
  loop.run();
  app.exit();
}

}  // namespace pillion::app
