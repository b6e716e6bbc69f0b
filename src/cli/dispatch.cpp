#include "cli/dispatch.hpp"

#include <algorithm>
#include <array>

#include "base/exit_code.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "config/problems.hpp"
#include "logs/hub.hpp"

namespace pillion::cli {
namespace {

std::string overview() {
  std::string text =
      "Pillion supervises programs, reports them to Synapsys Core and registers them with Pinboard.\n\n"
      "Usage: pillion COMMAND [OPTIONS]\n\n";
  for (const Command& command : commands()) {
    text += format("  {:<25}{}\n", format("{} {}", command.name, command.operands), command.summary);
  }
  return text +
         "\n`pillion COMMAND --help` lists a command's options. `pillion --version` prints the version.\n";
}

Error unknown_command(const std::string& typed) {
  std::vector<std::string_view> names;
  for (const Command& command : commands()) names.push_back(command.name);
  constexpr auto of_supervisorctl = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"reread", "check"}, {"update", "reload"}, {"shutdown", "down"}, {"tail", "logs"}});
  std::string_view meant = config::nearest(typed, names);
  for (const auto& [theirs, ours] : of_supervisorctl) meant = typed == theirs ? ours : meant;
  return {format("there is no command \"{}\"; {}", excerpt(typed.substr(0, typed.find('='))),
                 meant.empty()
                     ? "to wrap a program, write `pillion run -- PROGRAM`; `pillion --help` lists the rest"
                     : format("did you mean `pillion {}`?", meant))};
}

}  // namespace

int dispatch(std::vector<std::string> words) {
  if (logs::is_systemd_journal(STDERR_FILENO)) log::configure({.style = log::Style::journal});
  if (words.empty()) {
    print(overview());
    return exit_code::bad_configuration;
  }
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string name = words.front();
  if (name == "--help" || name == "-h" || name == "help") return print(overview());
  if (name == "--version") return print(format("pillion {}\n", version()));

  const auto command = std::ranges::find(commands(), name, &Command::name);
  if (command == commands().end()) return complain(unknown_command(name), exit_code::bad_configuration);
  words.erase(words.begin());
  const auto arguments = parse(*command, std::move(words));
  if (!arguments) return complain(arguments.error(), exit_code::bad_configuration);
  try {
    return arguments->flags.contains("help") ? print(help_for(*command)) : command->run(*arguments);
  } catch (const std::exception& error) {
    return complain({error.what()}, exit_code::own_failure);
  }
}

}  // namespace pillion::cli
