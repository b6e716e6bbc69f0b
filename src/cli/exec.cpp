#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/codec.hpp"
#include "base/exit_code.hpp"
#include "cli/command.hpp"
#include "cli/control_client.hpp"
#include "cli/output.hpp"
#include "control/surroundings.hpp"
#include "supervise/child_variables.hpp"

namespace pillion::cli {
namespace {

using control::Surroundings;

Result<Surroundings> surroundings_from(const ControlClient& pillion, const std::string& name) {
  const auto answer = pillion.get("/surroundings?" + query_for({name}));
  if (!answer) return std::unexpected(answer.error());
  auto surroundings = json::decode<Surroundings>(*answer);
  if (!surroundings) return fail("the answer on the socket is not a Pillion's");
  pillion.warn_of_changed_files(query_for({name}));
  const ucred& owner = pillion.peer();
  if (surroundings->user.empty() && owner.uid != ::geteuid())
    surroundings->user = format("{}:{}", owner.uid, owner.gid);
  // Otherwise that user could have root run a program of their choosing as somebody else.
  if (owner.uid != 0 && owner.uid != ::geteuid()) {
    const auto user = os::find_user(surroundings->user);
    if (!user || user->uid != owner.uid || (user->gid != owner.gid && surroundings->user.contains(':')))
      return fail("that Pillion belongs to uid {}, so the command is not run as {}", owner.uid,
                  excerpt(surroundings->user));
  }
  return std::move(*surroundings);
}

Result<Surroundings> surroundings_from_file(const Arguments& arguments, const std::string& name) {
  const auto config = config::load({.flags = arguments.flags,
                                    .environment = config::current_environment(),
                                    .file = arguments.value("file")});
  if (!config) return std::unexpected(config.error());
  const auto spec = std::ranges::find(config->processes, name, &config::Process::name);
  if (spec == config->processes.end()) return fail("{} has no process \"{}\"", config->file, excerpt(name));
  return control::surroundings_of(*config, *spec, 1, 0);
}

config::Environment variables_in(const std::vector<std::string>& assignments) {
  config::Environment variables;
  for (const std::string& text : assignments)
    variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  return variables;
}

Result<> enter(const Surroundings& surroundings) {
  std::optional<os::User> user;
  if (!surroundings.user.empty()) {
    auto found = os::find_user(surroundings.user);
    if (!found) return std::unexpected(found.error());
    user = std::move(*found);
  }
  if (user && (user->uid != ::geteuid() || user->gid != ::getegid())) {
    if (::setgroups(user->groups.size(), user->groups.data()) != 0 || ::setgid(user->gid) != 0 ||
        ::setuid(user->uid) != 0)
      return fail_errno(format("cannot become {}", excerpt(surroundings.user)));
  }
  if (::chdir(surroundings.dir.c_str()) != 0)
    return fail_errno(format("cannot enter {}", printable(surroundings.dir)));
  if (surroundings.umask) ::umask(*surroundings.umask);

  config::Environment variables =
      supervise::variables_of({.dir = surroundings.dir, .env = variables_in(surroundings.own)}, {}, user,
                              variables_in(surroundings.inherited));
  // The terminal is the caller's.
  for (const char* name : {"TERM", "COLORTERM"}) {
    if (const char* value = std::getenv(name)) variables[name] = value;
  }
  ::clearenv();
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  return {};
}

}  // namespace

int exec_command(const Arguments& arguments) {
  const std::string name = arguments.operand(0);
  const auto pillion = ControlClient::find(arguments);
  if (!pillion && (pillion.error().code != ENOENT || arguments.flags.contains("socket")))
    return complain(pillion.error(), exit_code::own_failure);
  const auto surroundings =
      pillion ? surroundings_from(*pillion, name) : surroundings_from_file(arguments, name);
  if (const Result<> entered = surroundings ? enter(*surroundings) : std::unexpected(surroundings.error());
      !entered)
    return complain(entered.error(), exit_code::own_failure);

  std::vector<std::string> words(arguments.operands.begin() + 1, arguments.operands.end());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  ::execvp(argv.front(), argv.data());
  const int code = errno;
  return complain(fail_errno(format("cannot run {}", excerpt(words.front())), code).error(),
                  code == ENOENT ? exit_code::not_found : exit_code::not_executable);
}

}  // namespace pillion::cli
