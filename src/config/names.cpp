#include "config/names.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/parse.hpp"
#include "config/shell.hpp"

namespace pillion::config {
namespace {

/// Each field is a list of words.
struct Interpreter {
  std::string_view programs;
  std::string_view before_code;   ///< Options after which there is no script.
  std::string_view before_value;  ///< Options whose value is the next word.
};

constexpr auto interpreters = std::to_array<Interpreter>({
    {"sh bash dash zsh ksh ash", "-c -ec -lc -xc -euc -exc -euxc -s", "-o -O -eo -euo"},
    {"python pypy", "-c", "-W -X"},
    {"node nodejs bun deno", "-e -p --eval --print", "-r --require --import --loader --env-file"},
    {"ruby perl lua Rscript", "-e -E -ne -pe -le", "-I -r"},
    {"php", "-r -S", "-c -d"},
    {"java dotnet", "", "-cp -classpath --class-path -p --module-path --add-opens --add-modules"},
});

std::string telling_word(std::span<const std::string> command) {
  if (command.size() > 1 && base_name(command[0]) == "env" && !command[1].starts_with('-')) {
    const auto program =
        std::ranges::find_if(command.subspan(1), [](const auto& word) { return !word.contains('='); });
    if (program != command.end()) command = {program, command.end()};
  }
  std::string program(base_name(command[0]));
  const std::string unversioned = program.substr(0, program.find_last_not_of("0123456789.") + 1);
  const auto* interpreter = std::ranges::find_if(
      interpreters, [&](const Interpreter& i) { return is_listed(unversioned, i.programs); });
  if (interpreter == interpreters.end()) return program;
  for (std::size_t at = 1; at < command.size(); ++at) {
    const std::string_view word = command[at];
    const bool is_shell_code = interpreter == interpreters.begin() && word.starts_with('-') &&
                               !word.starts_with("--") && word.ends_with('c');
    if (is_shell_code && at + 1 < command.size()) {
      const std::vector<std::string> inner = main_command_of(command[at + 1]);
      return inner.empty() ? program : telling_word(inner);
    }
    if (is_listed(word, interpreter->before_code) || word.contains(' ')) break;
    if (is_listed(word, interpreter->before_value)) {
      ++at;
    } else if (!word.starts_with('-') && word != "run") {
      return word == "." ? program : std::string(base_name(word));
    }
  }
  return program;
}

}  // namespace

std::string default_process_name(const std::vector<std::string>& command) {
  const std::string word(command.empty() ? "" : telling_word(command));
  return parse::process_name({.items = {word}}).value_or("main");
}

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return printable(system.nodename);
}

}  // namespace pillion::config
