#include <sys/syscall.h>
#include <unistd.h>
#include "base/fd.hpp"
#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "config/parse.hpp"
#include "config/replicas.hpp"

namespace pillion::cli {

/// The running Pillion does the work, and words the answer.
int order_command(const Arguments& arguments) {
  std::vector<std::string> names = arguments.operands;
  std::string details = "wait=" + percent_encode(arguments.value("wait"));
  const bool all = arguments.value("all") == "true";
  if (arguments.command == "signal") {
    const std::string typed = names.back();
    names.pop_back();
    const auto number = config::signal_number(typed);
    if (!number && (all || !names.empty()))
      return complain({format("\"{}\" is not a signal; write it like HUP, SIGUSR1 or 15", excerpt(typed))});
    details = format("number={}", number.value_or(0));
  }
  if (names.empty() != all) {
    return complain({format("{}; usage: pillion {} NAME...|--all{}",
                            all ? "give names or --all, not both" : "something is missing", arguments.command,
                            arguments.command == "signal" ? " SIGNAL" : "")},
                    exit_code::bad_configuration);
  }
  const auto pillion = ControlClient::find(arguments);
  if (!pillion) return complain(pillion.error());
  const std::string query = query_for(names, all);
  if (arguments.command.ends_with("start")) pillion->warn_of_changed_files(query);
  return print_or_complain(pillion->post(format("/{}?{}{}", arguments.command, query, details)));
}

int control_command(const Arguments& arguments) {
  const auto pillion = ControlClient::find(arguments);
  return pillion ? print_or_complain(pillion->post(format("/{}", arguments.command)))
                 : complain(pillion.error());
}

int down_command(const Arguments& arguments) {
  const auto pillion = ControlClient::find(arguments);
  if (!pillion) return complain(pillion.error());
  // An exit closes the socket a moment before it frees the state directory.
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pillion->peer().pid, 0)));
  const auto answer = pillion->post("/down");
  if (!answer && answer.error().code != ECONNRESET) return complain(answer.error());
  if (process) is_ready(process.get(), POLLIN, -1);
  return print("Pillion has shut down\n");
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
