#include "app/modes.hpp"
#include "base/exit_code.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace pillion::cli {

int supervise_as(config::Mode mode, const Arguments& arguments) {
  config::Request request{
      .mode = mode, .flags = arguments.flags, .environment = config::current_environment()};
  if (mode == config::Mode::up) {
    request.file = arguments.operand(0);
  } else {
    request.command = arguments.operands;
  }
  auto config = config::load(request);
  if (!config) return complain(config.error(), exit_code::bad_configuration);
  config->only_checks = arguments.flags.contains("check");
  request.file = config->file;
  request.flags.erase("scale");  // A reload may remove a process that it names.
  app::run_mode(std::move(*config), [&request] { return config::load(request); });
}

}  // namespace pillion::cli
