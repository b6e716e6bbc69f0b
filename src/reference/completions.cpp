#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "reference/reference.hpp"

namespace pillion::reference {
namespace {

using config::Shape;

bool takes_path(const config::Form& form) { return form.shape == Shape::path || form.shape == Shape::paths; }

bool takes_path(const cli::Command& command) {
  return command.operands.contains("FILE") || command.operands.contains("DIR");
}

std::string choices_of(const config::Form& form) {
  std::string words(form.shape == Shape::choice ? form.placeholder : "");
  std::ranges::replace(words, '|', ' ');
  return words;
}

/// What completes each flag's value, as the branches of a `case`.
std::string bash_values() {
  std::map<std::string, std::vector<std::string>> flags_by_action;
  for (const cli::Command& command : cli::commands()) {
    for (const cli::Option& option : command.options()) {
      if (option.form.shape == Shape::toggle) continue;
      auto& flags = flags_by_action[takes_path(option.form) ? "compopt -o default"
                                                            : format("words='{}'", choices_of(option.form))];
      const std::string flag = format("--{}", option.flag);
      if (std::ranges::count(flags, flag) == 0) flags.push_back(flag);
    }
  }
  std::string branches;
  for (const auto& [action, flags] : flags_by_action)
    branches += format("    {}) {} ;;\n", join(flags, " | "), action);
  return branches;
}

/// Inside single quotes.
std::string zsh_text(std::string_view text) { return escaped(escaped(text, "[]:"), "'", "'\\'"); }

std::string zsh_option(const cli::Option& option) {
  const std::string help = zsh_text(option.help);
  if (option.form.shape == Shape::toggle) return format("'--{}[{}]'", option.flag, help);
  const std::string choices = choices_of(option.form);
  const std::string action = choices.empty() ? " " : format("({})", choices);
  return format("'{}--{}=[{}]:{}:{}'", option.form.repeats() ? "*" : "", option.flag, help,
                zsh_text(option.form.placeholder), takes_path(option.form) ? "_files" : action);
}

}  // namespace

std::string bash_completion() {
  std::string names;
  std::string branches;
  for (const cli::Command& command : cli::commands()) {
    names += format("{} ", command.name);
    std::string flags;
    for (const cli::Option& option : command.options()) flags += format("--{} ", option.flag);
    branches += format("        {}) words='{}--help' ;;\n", command.name, flags);
  }
  return format(R"sh(# shellcheck shell=bash
# {}
_pillion() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words='' at
  COMPREPLY=()
  for ((at = 2; at < COMP_CWORD; at++)); do
    [[ ${{COMP_WORDS[at]}} == -- ]] || continue
    compopt -o default
    ((at + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$current")
    return
  done
  case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    *)
      case ${{COMP_WORDS[1]}} in
{}      esac
      if ((COMP_CWORD == 1)); then
        words='{}--help --version'
      elif [[ $current != -* ]]; then
        words=''
        compopt -o default
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -F _pillion pillion
)sh",
                notice, bash_values(), branches, names);
}

std::string zsh_completion() {
  std::string names;
  std::string branches;
  for (const cli::Command& command : cli::commands()) {
    names += format("    '{}:{}'\n", command.name, zsh_text(command.summary));
    std::vector<std::string> specs{"_arguments -S '--help[Print help]'"};
    for (const cli::Option& option : command.options()) specs.push_back(zsh_option(option));
    if (command.most == cli::Command::rest) specs.emplace_back("'*::command:_normal'");
    if (takes_path(command)) specs.emplace_back("':path:_files'");
    branches += format("  {})\n    {}\n    ;;\n", command.name, join(specs, " \\\n      "));
  }
  return format(R"sh(#compdef pillion
# {}
if ((CURRENT == 2)); then
  local -a verbs=(
{}  )
  _describe command verbs
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                notice, names, branches);
}

}  // namespace pillion::reference
