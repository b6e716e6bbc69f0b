#include "config/commands.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "config/shell.hpp"
#include "config/steps.hpp"
#include "config/typography.hpp"

namespace pillion::config {
namespace {

/// The kernel's MAX_ARG_STRLEN, which counts the closing NUL.
std::size_t exec_string_limit() { return 32 * static_cast<std::size_t>(::getpagesize()); }

constexpr std::size_t nul_and_pointer = 1 + sizeof(char*);

std::size_t length_of(const Environment::value_type& variable) {
  return variable.first.size() + 1 + variable.second.size();
}

/// Passes what has a string that is too long by itself, which `check_exec_string` names better.
/// `total` is what the inherited variables take.
Result<> check_exec_total(const Command& command, const Environment& own, const Environment& inherited,
                          std::size_t total) {
  std::size_t longest = 0;
  const auto count = [&](std::size_t length) {
    total += length + nul_and_pointer;
    longest = std::max(longest, length);
  };
  for (const std::string& argument : command.argv) count(argument.size());
  for (const auto& variable : own) {
    count(length_of(variable));
    if (const auto replaced = inherited.find(variable.first); replaced != inherited.end())
      total -= length_of(*replaced) + nul_and_pointer;
  }
  // A quarter of the limit of the stack, and 6 MiB at most.
  const auto limit = std::min<std::size_t>(static_cast<std::size_t>(::sysconf(_SC_ARG_MAX)), 6 << 20);
  if (total <= limit || longest >= exec_string_limit()) return {};
  return fail(
      "its arguments and variables take {} KiB together, and Linux passes {} KiB here; "
      "put the largest in files",
      (total + 1023) >> 10, limit >> 10);
}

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

Result<> check_exec_string(std::size_t bytes) {
  if (bytes < exec_string_limit()) return {};
  return fail(
      "is {} bytes long, and Linux passes less than {} KiB in one variable or argument; "
      "put the text in a file",
      bytes, exec_string_limit() >> 10);
}

std::vector<WrittenCommand> commands_of(const Process& process, const ProcessValues& written) {
  std::vector<WrittenCommand> commands;
  if (!process.command.argv.empty()) commands.push_back({process.command, written.origin_of("command")});
  const auto add = [&](const std::optional<Action>& action, std::string_view key) {
    if (const auto* command = action_as<Command>(action))
      commands.push_back({*command, written.origin_of(key)});
  };
  if (process.ready) add(process.ready->action, written.values.contains("ready") ? "ready" : "ready.exec");
  if (process.live) add(process.live->action, written.values.contains("live") ? "live" : "live.exec");
  add(process.stop, "stop_command");
  add(process.evict, "evict_command");
  if (process.on_failure) commands.push_back({*process.on_failure, written.origin_of("on_failure")});
  return commands;
}

void check_commands(const Config& config, const std::vector<ProcessValues>& written, Problems& problems) {
  std::size_t inherited_bytes = 0;
  for (const auto& variable : config.child_environment)
    inherited_bytes += length_of(variable) + nul_and_pointer;
  for (std::size_t at = 0; at < config.processes.size(); ++at) {
    const Process& process = config.processes[at];
    Result<> fits;
    for (const WrittenCommand& one : commands_of(process, written[at])) {
      // The words after `run` have been through an exec already, and are passed on whatever they hold.
      const bool is_wrapped = config.mode != Mode::up && &one.command == &process.command;
      if (!is_wrapped) check_arguments(one, problems);
      warn_of_lost_variables(one, process.env, problems);
      if (!fits) continue;  // The same variables would be blamed again for each probe and hook.
      fits = check_exec_total(one.command, process.env, config.child_environment, inherited_bytes);
      if (!fits) problems.add(one.origin, fits.error().message);
    }
  }
}

}  // namespace pillion::config
