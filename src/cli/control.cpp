#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "config/parse.hpp"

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

}  // namespace pillion::cli
