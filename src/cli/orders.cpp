#include "cli/locate.hpp"
#include "cli/output.hpp"
#include "config/parse.hpp"

namespace pillion::cli {
namespace {

/// The running Pillion does the work, and words the answer.
int order(std::string_view verb, const Arguments& arguments, std::string_view more = {}) {
  const auto pillion = find_pillion(arguments);
  if (!pillion) return complain(pillion.error());
  return print_or_complain(
      pillion->post(format("/{}?name={}{}", verb, percent_encode(arguments.operand(0)), more)));
}

}  // namespace

int start_command(const Arguments& arguments) {
  return order("start", arguments, "&wait=" + percent_encode(arguments.value("wait")));
}
int stop_command(const Arguments& arguments) { return order("stop", arguments); }
int restart_command(const Arguments& arguments) { return order("restart", arguments); }
int reload_command(const Arguments& arguments) { return order("reload", arguments); }
int drain_command(const Arguments& arguments) { return order("drain", arguments); }

int signal_command(const Arguments& arguments) {
  const auto number = config::signal_number(arguments.operand(1));
  if (!number)
    return complain(
        {format("\"{}\" is not a signal; write it like HUP, SIGUSR1 or 15", arguments.operand(1))});
  return order("signal", arguments, format("&number={}", *number));
}

}  // namespace pillion::cli
