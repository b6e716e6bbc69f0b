#include "config/commands.hpp"

#include "base/text.hpp"
#include "config/exec_size.hpp"
#include "config/processes.hpp"
#include "config/shell.hpp"
#include "config/typography.hpp"

namespace pillion::config {
namespace {

void check_arguments(const WrittenCommand& written, Problems& problems) {
  const auto& [command, origin] = written;
  if (const auto slip = typo_in(command)) problems.add(origin, "holds " + *slip);
  for (std::size_t at = 0; at < command.argv.size(); ++at) {
    const auto fits = check_exec_string(command.argv[at].size());
    if (fits) continue;
    problems.add(origin, (command.through_shell ? "" : format("item {} ", at + 1)) + fits.error().message);
  }
}

void warn_of_lost_variables(const WrittenCommand& written, const Environment& own, Problems& problems) {
  if (!written.command.through_shell) return;
  const auto lost = variables_lost(written.command.argv.back(), own);
  if (lost.empty()) return;
  problems.warn(
      written.origin,
      format("/bin/sh drops {}, since a shell's names have only letters, digits and \"_\", and no digit "
             "first; write the command as an array in pillion.toml",
             excerpt(join(lost, ", "))));
}

}  // namespace

std::vector<WrittenCommand> commands_of(const Process& process, const ProcessValues& written) {
  std::vector<WrittenCommand> commands;
  if (!process.command.argv.empty()) commands.push_back({process.command, origin_of(written, "command")});
  const auto add = [&](const std::optional<Action>& action, std::string_view key) {
    if (const auto* command = action_as<Command>(action))
      commands.push_back({*command, origin_of(written, key)});
  };
  if (process.ready) add(process.ready->action, written.values.contains("ready") ? "ready" : "ready.exec");
  if (process.live) add(process.live->action, written.values.contains("live") ? "live" : "live.exec");
  add(process.stop, "stop_command");
  add(process.evict, "evict_command");
  return commands;
}

void check_commands(const Config& config, const std::vector<ProcessValues>& written, Problems& problems) {
  const ExecTotal total(config.child_environment);
  for (std::size_t at = 0; at < config.processes.size(); ++at) {
    const Process& process = config.processes[at];
    Result<> fits;
    for (const WrittenCommand& one : commands_of(process, written[at])) {
      // The words after `run` have been through an exec already, and are passed on whatever they hold.
      const bool is_wrapped = config.mode != Mode::up && &one.command == &process.command;
      if (!is_wrapped) check_arguments(one, problems);
      warn_of_lost_variables(one, process.env, problems);
      if (!fits) continue;  // The same variables would be blamed again for each probe and hook.
      fits = total.check(one.command, process.env);
      if (!fits) problems.add(one.origin, fits.error().message);
    }
  }
}

}  // namespace pillion::config
