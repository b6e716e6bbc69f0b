#include "os/shells.hpp"

#include <algorithm>
#include <csignal>

#include "base/file.hpp"
#include "base/text.hpp"
#include "os/proc.hpp"

namespace pillion::os {

bool catches(Pid pid, int signal) {
  const auto caught = parse_integer<std::uint64_t>(status_field(pid, "SigCgt"), 16).value_or(0);
  return ((caught >> static_cast<unsigned>(signal - 1)) & 1U) != 0;
}

bool is_shell(Pid pid) {
  const std::vector<std::string> words = command_line_of(pid);
  return !words.empty() && is_listed(base_name(words[0]), "sh dash bash ash ksh mksh zsh");
}

bool is_shell_without_trap(Pid pid, int signal) {
  // Shells catch INT for purposes of their own, and a script that traps INT nearly always traps TERM too.
  return is_shell(pid) && !catches(pid, signal == SIGINT ? SIGTERM : signal);
}

std::vector<Pid> recipients_of(Pid top, int signal) {
  std::vector<Pid> programs;
  for (std::vector<Pid> left{top}; !left.empty();) {
    const Pid pid = left.back();
    left.pop_back();
    const std::vector<Pid> children =
        is_shell_without_trap(pid, signal) ? children_of(pid) : std::vector<Pid>();
    if (children.empty()) programs.push_back(pid);
    left.insert(left.end(), children.begin(), children.end());
  }
  const auto is_filter = [input = input_pipe_of(top)](Pid pid) {
    const ino_t pipe = input_pipe_of(pid);
    return pipe != 0 && pipe != input;
  };
  if (programs.size() == 1 || std::ranges::none_of(programs, is_filter)) return programs;
  const auto handles = [signal](Pid pid) {
    return catches(pid, signal) && !is_shell_without_trap(pid, signal);
  };
  if (std::ranges::any_of(programs, handles)) {
    std::erase_if(programs, std::not_fn(handles));
  } else {
    std::erase_if(programs, is_filter);
  }
  return programs;
}

}  // namespace pillion::os
