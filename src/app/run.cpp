#include "app/run.hpp"

#include "app/app.hpp"
#include "base/exit_code.hpp"
#include "base/log.hpp"

namespace pillion::app {

void run(config::Config config, Reload reload) {
  const os::Inheritance inherited = os::become_supervisor();
  os::Loop loop;
  App app(loop, inherited, std::move(config), std::move(reload));
  if (const auto started = app.start(); !started) {
    log::error("{}", started.error().message);
    ::_exit(started.error().code == ENOTSUP ? exit_code::bad_configuration : exit_code::own_failure);
  }
  loop.run();
  app.exit();
}

}  // namespace pillion::app
