#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "config/parse.hpp"
#include "config/replicas.hpp"

namespace pillion::cli {

/// The running Pillion does the work, and words the answer.
int control_command(const Arguments& arguments) {
  std::string target = format("/{}?name={}", arguments.command, percent_encode(arguments.operand(0)));
  if (arguments.command == "start") target += "&wait=" + percent_encode(arguments.value("wait"));
  if (arguments.command == "signal") {
    const std::string typed = arguments.operand(1);
    const auto number = config::signal_number(typed);
    if (!number) return complain({format("\"{}\" is not a signal; write it like HUP, SIGUSR1 or 15", typed)});
    target += format("&number={}", *number);
  }
  const auto pillion = ControlClient::find(arguments);
  return pillion ? print_or_complain(pillion->post(target)) : complain(pillion.error());
}

int scale_command(const Arguments& arguments) {
  std::vector<std::string> targets;
  for (const std::string& list : arguments.operands) {
    for (const std::string_view item : split(list, ',')) {
      const auto scale = config::parse_scale(item);
      if (!scale) return complain(scale.error(), exit_code::bad_configuration);
      targets.push_back(format("/scale?name={}&count={}", percent_encode(scale->process), scale->count));
    }
  }
  const auto pillion = ControlClient::find(arguments);
  if (!pillion) return complain(pillion.error());
  for (const std::string& target : targets) {
    if (const int status = print_or_complain(pillion->post(target)); status != 0) return status;
  }
  return 0;
}

}  // namespace pillion::cli
