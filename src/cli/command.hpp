#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/load.hpp"
#include "config/setting.hpp"

namespace pillion::cli {

/// A command line, taken apart.
struct Arguments {
  std::string_view command{};
  config::Flags flags{};
  std::vector<std::string> operands{};

  /// The last value given for a flag, or empty.
  std::string value(std::string_view flag) const;
  /// The operand at this place, or empty.
  std::string operand(std::size_t index) const { return index < operands.size() ? operands[index] : ""; }
};

/// A flag: a command's own, or a setting's.
struct Option {
  std::string_view flag{};  ///< Without its dashes.
  char letter = 0;          ///< Its short form, if it has one.
  config::Form form{};
  std::string_view help{};
  std::string_view group = "Options";
  std::string_view variable{};
  std::string_view fallback{};
  std::string_view secret_variable{};
};

struct Command {
  /// As `most`: the first operand begins a command line, which is passed on untouched.
  static constexpr std::size_t rest = std::numeric_limits<std::size_t>::max();

  /// As `most`: any number.
  static constexpr std::size_t many = rest - 1;

  std::string_view name;
  std::string_view operands;  ///< As the usage line shows them.
  std::size_t least;
  std::size_t most;
  std::string_view summary;
  int (*run)(const Arguments&);  ///< Gives the exit status.
  config::Scope settings = 0;    ///< Which settings it takes as flags.
  std::span<const Option> own_options{};

  /// Its own, then its settings'.
  std::vector<Option> options() const;
};

std::span<const Command> commands();

/// Reads the words after the command's name. `--help` comes back as the flag "help", with no further check.
Result<Arguments> parse(const Command& command, std::vector<std::string> words);

std::string help_for(const Command& command);

/// `run`, `up`, `sidecar` and `shim`.
int supervise_as(config::Mode mode, const Arguments& arguments);
int status_command(const Arguments& arguments);
int logs_command(const Arguments& arguments);
/// `start`, `stop`, `restart` and `signal`.
int order_command(const Arguments& arguments);
/// `reload` and `drain`.
int control_command(const Arguments& arguments);
int down_command(const Arguments& arguments);
int exec_command(const Arguments& arguments);
int top_command(const Arguments& arguments);
int scale_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int import_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);

}  // namespace pillion::cli
