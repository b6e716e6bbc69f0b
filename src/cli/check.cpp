#include "base/exit_code.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "config/show.hpp"

namespace pillion::cli {

int check_command(const Arguments& arguments) {
  const auto config = config::load(
      {.flags = arguments.flags, .environment = config::current_environment(), .file = arguments.operand(0)},
      config::Missing::error);
  if (!config) return complain(config.error(), exit_code::bad_configuration);
  const int status = print(config::show_plan(*config));
  for (const std::string& warning : config->warnings) log::warning("{}", warning);
  return status;
}

}  // namespace pillion::cli
