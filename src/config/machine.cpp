#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "config/commands.hpp"
#include "config/shell.hpp"
#include "config/steps.hpp"
#include "config/typography.hpp"
#include "os/spawn.hpp"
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

/// Empty for a file with no "#!", or one that this user may not read.
std::string read_interpreter_line(const std::string& path) {
  std::array<char, 256> head{};  // As much as the kernel reads.
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const ssize_t size = file ? ::read(file.get(), head.data(), head.size()) : 0;
  const std::string_view text(head.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return text.starts_with("#!") ? std::string(text.substr(2, text.find('\n') - 2)) : "";
}

std::string cure_for_missing(const std::string& program, bool is_in_dir) {
  if (const auto odd = odd_character_in(program)) return "its name holds " + *odd;
  if (is_in_dir) return format("write ./{} for the one in the process's folder", excerpt(program));
  if (program.contains(' ')) return "in an array each argument is an item of its own";
  if (program.starts_with('~') || program.contains('$')) return "only a command that is a string is expanded";
  if (program.starts_with('/')) return "install it, or correct the path";
  return program.contains('/') ? "correct the path, which starts from the process's folder"
                               : "install it, write its path, or set PATH in env";
}

/// Says whether programs could be started, without starting them. It blocks, and looks at each file once.
/// An error has the code EACCES if this user may not look, so that nothing is known.
class Programs {
 public:
  /// How a child would look for a program.
  struct Search {
    std::string dir{};
    std::optional<std::string_view> path_variable{};
    bool as_other_user = false;  ///< Then a file counts as executable if anybody may execute it.
  };

  Result<> check(const std::string& program, const Search& search) {
    const auto path = find(program, search);
    if (path) return check_interpreter(*path, search);
    if (path.error().code != ENOENT) return std::unexpected(path.error());
    const bool is_bare = !program.contains('/');
    // What follows a space is an argument, which may be a password.
    const std::size_t space = program.find(' ');
    return fail("{}{} was not found{}; {}", excerpt(program.substr(0, space)),
                space == std::string::npos ? "" : " ...", is_bare ? " in PATH" : "",
                cure_for_missing(program, is_bare && file_at(program, search).is_regular));
  }

 private:
  struct File {
    int error = 0;  ///< From stat.
    bool is_regular = false;
    bool anybody_may_execute = false;
    bool we_may_execute = false;
    std::string interpreter_line{};  ///< What follows "#!".
  };

  const File& file_at(const std::string& path, const Search& search) {
    const auto [entry, fresh] =
        files_.try_emplace(path.starts_with('/') || search.dir.empty() ? path : search.dir + '/' + path);
    auto& [whole, file] = *entry;
    if (!fresh) return file;
    struct stat status{};
    if (::stat(whole.c_str(), &status) != 0) file.error = errno;
    file.is_regular = S_ISREG(status.st_mode);
    if (!file.is_regular) return file;
    file.anybody_may_execute = (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
    file.we_may_execute = ::access(whole.c_str(), X_OK) == 0;
    file.interpreter_line = read_interpreter_line(whole);
    return file;
  }

  /// The first path that holds the program and may be executed. An error has the code ENOENT if none exists.
  Result<std::string> find(const std::string& program, const Search& search) {
    Error error{.message = "", .code = ENOENT};
    const std::string name = excerpt(program);
    for (const std::string& path : os::paths_to_try(program, search.path_variable)) {
      const File& file = file_at(path, search);
      if (search.as_other_user ? file.anybody_may_execute : file.we_may_execute) return path;
      if (file.error == EACCES && (search.as_other_user || program.contains('/'))) {
        error = {format("this user may not look for {}; check as the user that Pillion runs as", name),
                 EACCES};
      } else if (file.error != 0 || error.code == EACCES) {
        continue;
      } else if (!file.is_regular) {
        error = {format("{} is not a file; name the program itself", name)};
      } else if (file.anybody_may_execute) {
        error = {
            format("this user may not execute {}; see to its mode, its owner and any noexec mount", name)};
      } else {
        error = {format("{} is not executable; use chmod +x, or name its interpreter first", name)};
      }
    }
    return std::unexpected(error);
  }

  Result<> check_interpreter(const std::string& path, const Search& search) {
    const std::string_view line = file_at(path, search).interpreter_line;
    const std::string_view words = trim(line);
    const std::string interpreter(words.substr(0, words.find_first_of(" \t")));
    const std::string argument(trim(words.substr(interpreter.size())));
    if (interpreter.empty()) return {};
    const std::string name = excerpt(base_name(path));
    const bool is_env = base_name(interpreter) == "env";

    // The kernel leaves a CR in the last word. Only `env -S` and Perl's options take it for white space.
    const bool cr_is_harmless =
        is_env ? argument.starts_with("-S") : !argument.empty() && base_name(interpreter).starts_with("perl");
    if (line.ends_with('\r') && !cr_is_harmless)
      return fail("the #! line of {} ends in CR; save the script with Unix line endings", name);

    const auto check_one = [&](const std::string& program) -> Result<> {
      const auto found = find(program, search);
      if (found) return {};
      if (found.error().code != ENOENT) return std::unexpected(found.error());
      return fail("{} needs the interpreter {}, which was not found; install it, or correct the #! line",
                  name, excerpt(program));
    };
    // The kernel does not look in PATH.
    auto outcome = check_one(interpreter.contains('/') ? interpreter : "./" + interpreter);
    const bool env_runs_argument =
        is_env && !argument.empty() && !argument.starts_with('-') && !argument.contains('=');
    return outcome && env_runs_argument ? check_one(argument) : outcome;
  }

  std::map<std::string, File> files_;
};

class MachineCheck {
 public:
  MachineCheck(const Config& config, bool only_warn, Problems& problems)
      : inherited_(config.child_environment),
        folder_(parent_directory(config.file)),
        only_warn_(only_warn),
        problems_(problems) {}

  void check(const Process& process, const ProcessValues& written) {
    const std::string earlier = process.after.empty() ? "" : process.after.front();
    if (!process.user.empty()) report(check_user(process.user), written.origin_of("user"), earlier);
    const auto folder =
        written.values.contains("dir") && !process.dir.empty() ? check_folder(process.dir) : Result<>();
    report(folder, written.origin_of("dir"), earlier);
    check_output_files(process, written, earlier);

    Programs::Search search{process.dir, path_variable(process), !process.user.empty()};
    // A PATH that could not be expanded has been reported, and would make every program seem missing.
    if (search.path_variable && search.path_variable->contains("${")) return;
    std::string runs_first = earlier;
    for (const auto& [command, origin] : commands_of(process, written)) {
      if (process.shares_on_failure && &command == &*process.on_failure) search.dir = folder_;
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
  void check_output_files(const Process& process, const ProcessValues& written, std::string_view earlier) {
    for (const OutputFile& file : process.output_files) {
      if (!file.is_real()) continue;
      report(check_folder(parent_directory(file.path)),
             written.origin_of(file.is_for_stderr ? "stderr_file" : "stdout_file"), earlier);
    }
  }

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
  std::string folder_;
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
