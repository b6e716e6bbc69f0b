#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "config/parse.hpp"

namespace pillion::cli {
namespace {

/// The running Pillion does the work, and words the answer.
int send_command(std::string_view verb, const Arguments& arguments, std::string_view more = {}) {
  const auto pillion = ControlClient::find(arguments);
  if (!pillion) return complain(pillion.error());
  return print_or_complain(
      pillion->post(format("/{}?name={}{}", verb, percent_encode(arguments.operand(0)), more)));
}

}  // namespace

int start_command(const Arguments& arguments) {
  return send_command("start", arguments, "&wait=" + percent_encode(arguments.value("wait")));
}
int stop_command(const Arguments& arguments) { return send_command("stop", arguments); }
int restart_command(const Arguments& arguments) { return send_command("restart", arguments); }
int reload_command(const Arguments& arguments) { return send_command("reload", arguments); }
int drain_command(const Arguments& arguments) { return send_command("drain", arguments); }

int signal_command(const Arguments& arguments) {
  const auto number = config::signal_number(arguments.operand(1));
  if (!number)
    return complain(
        {format("\"{}\" is not a signal; write it like HUP, SIGUSR1 or 15", arguments.operand(1))});
  return send_command("signal", arguments, format("&number={}", *number));
}

}  // namespace pillion::cli
