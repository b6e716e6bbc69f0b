#include "config/machine.hpp"

#include <sys/stat.h>

#include <map>

#include "base/text.hpp"
#include "config/commands.hpp"
#include "config/processes.hpp"
#include "config/programs.hpp"
#include "config/shell.hpp"
#include "config/typography.hpp"
#include "os/user.hpp"

namespace pillion::config {
namespace {

Result<> check_folder(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    const Error error = fail_errno(excerpt(path)).error();
    const std::string_view cure = error.code == EACCES ? "check as the user that Pillion runs as"
                                                       : "create the folder, or correct the path";
    return std::unexpected(Error{format("{}; {}", error.message, cure), error.code});
  }
  if (!S_ISDIR(status.st_mode)) return fail("{} is not a folder; name the folder to run in", excerpt(path));
  return {};
}

std::vector<std::string> programs_of(const Command& command) {
  if (typo_in(command)) return {};  // That has been reported, and is the cause.
  return command.through_shell ? programs_in(command.argv.back()) : std::vector{command.argv.front()};
}

class MachineCheck {
 public:
  MachineCheck(const Config& config, bool only_warn, Problems& problems)
      : inherited_(config.child_environment), only_warn_(only_warn), problems_(problems) {}

  void check(const Process& process, const ProcessValues& written) {
    const std::string earlier = process.after.empty() ? "" : process.after.front();
    if (!process.user.empty()) report(check_user(process.user), origin_of(written, "user"), earlier);
    const auto folder = written.values.contains("dir") ? check_folder(process.dir) : Result<>();
    report(folder, origin_of(written, "dir"), earlier);

    const Programs::Search search{process.dir, path_variable(process), !process.user.empty()};
    // A PATH that could not be expanded has been reported, and would make every program seem missing.
    if (search.path_variable && search.path_variable->contains("${")) return;
    std::string runs_first = earlier;
    for (const auto& [command, origin] : commands_of(process, written)) {
      std::string before = runs_first;
      const auto programs = programs_of(command);
      for (const std::string& program : programs) {
        const bool is_in_folder = program.contains('/') && !program.starts_with('/');
        if (folder || !is_in_folder) report(programs_.check(program, search), origin, before);
        if (before.empty()) before = program;
      }
      // In "make && ./server", make may also create the program of a probe or a hook.
      if (&command == &process.command && programs.size() > 1) runs_first = before;
    }
  }

 private:
  std::optional<std::string_view> path_variable(const Process& process) const {
    for (const Environment* environment : {&process.env, &inherited_}) {
      if (const auto found = environment->find("PATH"); found != environment->end()) return found->second;
    }
    return std::nullopt;
  }

  const Result<>& check_user(const std::string& name) {
    const auto [entry, fresh] = users_.try_emplace(name);
    if (!fresh) return entry->second;
    if (const auto user = os::find_user(name); !user)
      entry->second = fail("{}; create it, or write a number", excerpt(user.error().message));
    return entry->second;
  }

  /// `earlier` names what runs before, and so may mend it. Empty for nothing.
  void report(const Result<>& outcome, const Origin& origin, std::string_view earlier) {
    if (outcome) return;
    const auto& [message, code] = outcome.error();
    if (code != EACCES && !earlier.empty()) {
      problems_.warn(origin,
                     format("{} (unless {}, which runs first, sees to it)", message, excerpt(earlier)));
    } else if (code == EACCES || only_warn_) {
      problems_.warn(origin, message);
    } else {
      problems_.add(origin, message);
    }
  }

  const Environment& inherited_;
  bool only_warn_;
  Problems& problems_;
  Programs programs_;
  std::map<std::string, Result<>> users_;
};

}  // namespace

void check_machine(const Config& config, const std::vector<ProcessValues>& written, bool only_warn,
                   Problems& problems) {
  MachineCheck machine(config, only_warn, problems);
  for (std::size_t at = 0; at < config.processes.size(); ++at)
    machine.check(config.processes[at], written[at]);
}

}  // namespace pillion::config
