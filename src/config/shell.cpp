#include "config/shell.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/text.hpp"
#include "config/shell_syntax.hpp"
#include "config/text.hpp"

namespace pillion::config {
namespace {

/// Those of dash, bash and BusyBox. A program of the same name, such as /bin/echo, need not do the same.
constexpr std::string_view builtins =
    ": [ bg bind break caller cd chdir compgen complete compopt continue declare dirs disown echo exec exit "
    "export false fc fg for getopts hash help history jobs kill let local logout mapfile popd printf pushd "
    "pwd read readarray readonly return set shift shopt suspend test time times trap true type typeset "
    "ulimit umask unalias unset wait";

/// These run code that the script does not show, which may set a trap or define a function.
constexpr std::string_view hidden_code = ". source eval alias command builtin enable";

/// A simple command, and what it runs.
struct ScriptStep {
  ShellCommand command;
  std::string builtin{};
  std::optional<ShellWord> program{};
  bool has_exec = false;
};

/// The first field of a word, if that is sure to be what the shell looks for.
std::optional<std::string_view> name_in(const ShellWord& word, bool variables_changed) {
  const std::string_view text = trim(word.text);
  const std::string_view name = text.substr(0, text.find_first_of(" \t\n"));
  const bool is_sure = (word.complete || name.contains('/')) && !(word.uses_variable && variables_changed);
  const bool is_pattern = name != "[" && name.contains('[');
  if (!is_sure || is_pattern || name.empty() || name.starts_with('-') || name.contains('='))
    return std::nullopt;
  return name;
}

/// Nothing unless it is known of every command whether it is a program, and so what the shell itself does.
std::optional<std::vector<ScriptStep>> steps_of(std::string_view script, const Environment& variables) {
  auto commands = split_script(script, variables);
  if (!commands) return std::nullopt;
  std::vector<ScriptStep> steps;
  bool variables_changed = false;
  for (ShellCommand& command : *commands) {
    ScriptStep& step = steps.emplace_back(ScriptStep{std::move(command)});
    const std::vector<ShellWord>& words = step.command.words;
    if (!words.empty()) {
      step.has_exec = words.size() > 1 && words[0].complete && words[0].text == "exec";
      const ShellWord& word = words[step.has_exec ? 1 : 0];
      const auto name = name_in(word, variables_changed);
      if (!name || is_listed(*name, hidden_code)) return std::nullopt;
      if (step.has_exec || !is_listed(*name, builtins)) {
        step.program = word;
      } else {
        step.builtin = *name;
      }
    }
    if (!step.program && step.builtin != "cd") variables_changed = true;
  }
  return steps;
}

/// `set -x` would print the `exec`, and `set -m` would give the program a process group of its own.
bool changes_how_programs_run(const ShellWord& option) {
  return !option.complete || is_listed(option.text, "xtrace verbose monitor") ||
         (option.text.starts_with('-') && option.text.find_first_of("xvm") != std::string::npos);
}

bool needs_shell_to_stay(const ScriptStep& step) {
  return step.command.in_background || step.builtin == "trap" ||
         (step.builtin == "set" && std::ranges::any_of(step.command.words, changes_how_programs_run));
}

std::vector<std::string> dropped_names(const Environment& own) {
  std::vector<std::string> names;
  for (const auto& [name, value] : own) {
    if (leading_identifier(name) != name) names.push_back(name);
  }
  std::error_code ignored;
  if (!names.empty() && std::filesystem::canonical("/bin/sh", ignored).filename() != "dash") names.clear();
  return names;
}

bool can_be_carried(std::string_view name) { return !name.starts_with('-') && is_word(name, "_.-:/@+,"); }

/// Its words as far as they are known, less any program in front that only runs another.
std::vector<std::string> unwrapped_words(const ShellCommand& command) {
  constexpr std::string_view wrappers = "exec command time nice nohup ionice timeout flock env setsid";
  std::vector<std::string> words;
  bool awaits_lock = false;
  for (const ShellWord& word : command.words) {
    if (!word.complete || word.text.empty() || word.text.ends_with('/')) break;
    const bool is_option = std::string_view("-0123456789").contains(word.text[0]) || word.text.contains('=');
    const bool is_wrappers =
        &word != command.words.data() && (is_option || std::exchange(awaits_lock, false));
    if (!words.empty() || (!is_wrappers && !is_listed(word.text, wrappers))) words.push_back(word.text);
    awaits_lock = awaits_lock || word.text == "flock";
  }
  return words;
}

}  // namespace

std::string with_exec(std::string_view script, const Environment& variables) {
  std::string result(script);
  const auto steps = steps_of(script, variables);
  if (!steps || steps->empty() || std::ranges::any_of(*steps, needs_shell_to_stay)) return result;
  const ScriptStep& last = steps->back();
  if (!last.program || last.has_exec || last.command.after_keyword || last.command.joined_by == "|")
    return result;
  return result.insert(last.program->offset, "exec ");
}

bool stops_its_own_programs(std::string_view script) {
  const auto commands = split_script(script, {}).value_or(std::vector<ShellCommand>());
  const auto runs = [&](std::string_view builtin) {
    return std::ranges::any_of(commands, [&](const ShellCommand& command) {
      return !command.words.empty() && command.words[0].text == builtin;
    });
  };
  return runs("trap") && runs("wait");
}

std::string carrying_variables(std::string_view script, const Environment& own, Environment& variables) {
  std::string result(script);
  std::vector<std::string> names = dropped_names(own);
  std::erase_if(names, std::not_fn(can_be_carried));
  const auto steps = names.empty() ? std::nullopt : steps_of(script, variables);
  if (!steps) return result;

  // With -S, env itself looks the values up, so that none shows on a command line.
  std::string removals;
  std::string assignments;
  for (std::size_t at = 0; at < names.size(); ++at) {
    const std::string carrier = format("PILLION_CARRIED_{}", at);
    variables[carrier] = own.at(names[at]);
    removals += format("-u {} ", carrier);
    assignments += format(" {}=${{{}}}", names[at], carrier);
  }
  const std::string prefix = format("/usr/bin/env -S '{}--{}' ", removals, assignments);
  for (const ScriptStep& step : std::views::reverse(*steps)) {
    if (step.program) result.insert(step.program->offset, prefix);
  }
  return result;
}

std::vector<std::string> variables_lost(std::string_view script, const Environment& own) {
  std::vector<std::string> names = dropped_names(own);
  if (!names.empty() && steps_of(script, own)) std::erase_if(names, can_be_carried);
  return names;
}

std::vector<std::string> main_command_of(std::string_view script) {
  constexpr std::string_view preludes = "date mkdir rm sleep touch";
  // What comes before any syntax that cannot be followed will do.
  script.remove_prefix(std::min(script.find_first_not_of("( \t\n"), script.size()));
  const Environment known{{"HOME", "/home"}};
  auto commands = split_script(script, known);
  for (std::size_t end = 1024; !commands; commands = split_script(script, known)) {
    end = script.find_last_of(" \t\n", end);
    script = script.substr(0, end == std::string_view::npos ? 0 : end);
  }

  std::vector<std::string> first;
  for (const ShellCommand& command : *commands) {
    std::vector<std::string> words = unwrapped_words(command);
    if (words.empty()) continue;
    if (is_listed(words[0], builtins) || is_listed(words[0], hidden_code)) continue;
    if (!is_listed(words[0], preludes)) return words;
    if (first.empty()) first = words;
  }
  return first;
}

std::vector<std::string> programs_in(std::string_view script) {
  const std::vector<ScriptStep> steps = steps_of(script, {}).value_or(std::vector<ScriptStep>());
  std::vector<std::string> programs;
  const auto is_fallback = [](const ScriptStep& step) { return step.command.joined_by == "||"; };
  if (std::ranges::any_of(steps, is_fallback)) return programs;
  for (const ScriptStep& step : steps) {
    if (step.command.after_keyword || std::ranges::count(step.command.assigned, "PATH") > 0) break;
    if (!step.program && !is_listed(step.builtin, "echo printf set umask ulimit")) break;
    if (step.program && step.program->complete && !step.program->text.starts_with('~'))
      programs.push_back(step.program->text);
  }
  return programs;
}

}  // namespace pillion::config
