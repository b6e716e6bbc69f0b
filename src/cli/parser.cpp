// The only code that calls CLI11.

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "config/problems.hpp"

namespace pillion::cli {
namespace {

constexpr Option help_option{"help", 'h', {}, "Print this help"};

std::vector<Option> all_options(const Command& command) {
  std::vector<Option> options = command.options();
  options.insert(options.begin(), help_option);
  return options;
}

CLI::Option* declare(CLI::App& app, const Option& option) {
  const std::string names = option.letter == 0 ? pillion::format("--{}", option.flag)
                                               : pillion::format("-{},--{}", option.letter, option.flag);
  CLI::Option* declared = option.form.shape == config::Shape::toggle
                              ? app.add_flag(names)
                              : app.add_option(names)->allow_extra_args(false);
  return declared->take_all();
}

bool mentions(const std::vector<std::string>& words, const Option& option) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.starts_with('-') && (option.letter != 0 || word.contains(option.flag));
  });
}

std::string usage_of(const Command& command) {
  return std::string(trim(pillion::format("pillion {} [OPTIONS] {}", command.name, command.operands)));
}

/// Never repeats the flag's value, which may be a secret.
std::unexpected<Error> unknown_flag(const Command& command, std::string_view word) {
  const std::string_view typed = word.substr(0, word.find('='));
  std::vector<std::string_view> known;
  for (const Option& option : command.options()) known.push_back(option.flag);
  const std::string_view bare = typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
  if (std::ranges::count(known, pillion::format("{}-file", bare)) > 0) {
    return fail("{0}: anybody can read a secret on a command line; use {0}-file, or the variable",
                excerpt(typed));
  }
  const std::string_view meant = config::nearest(bare, known);
  if (!meant.empty()) return fail("{}: unknown flag; did you mean --{}?", excerpt(typed), meant);
  return fail("{}: unknown flag; `pillion {} --help` lists them", excerpt(typed), command.name);
}

Result<Arguments> parse_flags(const Command& command, const std::vector<std::string>& words) {
  if (words.empty()) return {};
  CLI::App app;
  app.set_help_flag();
  command.most == Command::rest ? app.prefix_command() : app.allow_extras();
  // Declaring all of them would cost `run` more than the rest of its start.
  std::vector<std::pair<std::string_view, const CLI::Option*>> declared;
  for (const Option& option : all_options(command)) {
    if (mentions(words, option)) declared.emplace_back(option.flag, declare(app, option));
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string_view text = error.what();
    return fail("{} needs a value", text.substr(0, text.find(':')));
  } catch (const CLI::Error& error) {
    return fail("{}", error.what());
  }

  Arguments arguments{.operands = app.remaining()};
  for (const auto& [flag, option] : declared) {
    // CLI11 takes whatever follows a flag for its value, even the next flag.
    const auto is_flag = [](const std::string& value) { return value.starts_with("--"); };
    if (std::ranges::any_of(option->results(), is_flag)) return fail("--{} needs a value", flag);
    if (option->count() > 0) arguments.flags.emplace(flag, option->results());
  }
  for (const std::string& word : arguments.operands) {
    if (word.size() > 1 && word.starts_with('-')) return unknown_flag(command, word);
    if (command.most == Command::rest) break;
  }
  return arguments;
}

}  // namespace

Result<Arguments> parse(const Command& command, std::vector<std::string> words) {
  const auto dashes = std::ranges::find(words, "--");
  auto arguments = parse_flags(command, {words.begin(), dashes});
  if (!arguments || arguments->flags.contains("help")) return arguments;

  arguments->command = command.name;

  // Once a wrapped command has begun, a "--" is its own.
  std::vector<std::string>& operands = arguments->operands;
  if (dashes != words.end() && !operands.empty() && command.most == Command::rest &&
      (operands[0] == "true" || operands[0] == "false")) {
    // `run --pty true -- ./server` would run true(1), and succeed.
    return fail(R"("{0}" stands before "--"; write a flag that is on or off as --FLAG={0})", operands[0]);
  }
  const bool is_separator = dashes != words.end() && (operands.empty() || command.most != Command::rest);
  operands.insert(operands.end(), is_separator ? dashes + 1 : dashes, words.end());
  if (operands.size() < command.least) return fail("something is missing; usage: {}", usage_of(command));
  if (operands.size() > command.most) {
    return fail(R"("{}" is one word too many; usage: {})", excerpt(operands[command.most]),
                usage_of(command));
  }
  return arguments;
}

std::string help_for(const Command& command) {
  CLI::App app(std::string(command.summary));
  app.set_help_flag();
  app.usage("Usage: " + usage_of(command));
  app.get_formatter()->column_width(36);
  app.get_formatter()->right_column_width(72);
  for (const Option& option : all_options(command)) {
    std::string text(option.help);
    if (!option.fallback.empty()) text += pillion::format(" (default: {})", option.fallback);
    if (!option.variable.empty()) text += pillion::format(" [${}]", option.variable);
    if (!option.secret_variable.empty())
      text += pillion::format(" [or itself in ${}]", option.secret_variable);
    CLI::Option* declared = declare(app, option)->description(text)->group(std::string(option.group));
    if (!option.form.placeholder.empty()) declared->option_text(std::string(option.form.placeholder));
  }
  return app.help();
}

}  // namespace pillion::cli
