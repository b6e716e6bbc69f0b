#include "base/exit_code.hpp"
#include "calendar/zone.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "config/show.hpp"

namespace pillion::cli {

int check_command(const Arguments& arguments) {
  const std::string from_text = arguments.value("from");
  const auto from = from_text.empty()
                        ? std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())
                        : calendar::parse_time(from_text);
  if (!from) return complain({"--from: " + from.error().message}, exit_code::bad_configuration);
  const auto config = config::load(
      {.flags = arguments.flags, .environment = config::current_environment(), .file = arguments.operand(0)},
      config::Missing::error);
  if (!config) return complain(config.error(), exit_code::bad_configuration);
  const int status = print(config::show_plan(*config, *from));
  for (const std::string& warning : config->warnings) log::warning("{}", warning);
  return status;
}

}  // namespace pillion::cli
