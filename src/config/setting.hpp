#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "config/config.hpp"
#include "config/problems.hpp"
#include "config/value.hpp"

/// The settings table, from which come the TOML keys, flags, variables, help, reference and completions.
namespace pillion::config {

/// What the settings are read into, before the rules that span several of them are applied.
struct Draft {
  Config config{};
  Core core{};
  bool core_enabled = true;
  Pinboard pinboard{};
  Otlp otlp{};

  Process process{};
  Probe ready{};
  Probe live{};
  bool ready_notify = false;
  std::vector<std::string> env_files{};
  OutputFile stdout_file{};
  OutputFile stderr_file{.is_for_stderr = true};
};

enum class Shape {
  toggle,   ///< A flag with no value.
  text,     ///< One value.
  choice,   ///< One of the words of the placeholder, which has "|" between them.
  path,     ///< One value, which a shell may complete as a file.
  paths,    ///< Several, from an array or a repeated flag.
  list,     ///< Likewise, or from one text with commas.
  pairs,    ///< NAME=VALUE, from a table or a repeated flag.
  command,  ///< An array, or one text for the shell.
};

/// How a value is written.
struct Form {
  Shape shape = Shape::toggle;
  std::string_view placeholder{};
  bool quotable = true;  ///< False if a value may hold a password, which an error must not repeat.

  constexpr bool repeats() const {
    return shape == Shape::paths || shape == Shape::list || shape == Shape::pairs;
  }
};

/// Ties a setting to its member of the Draft.
struct Field {
  Form form{};
  Result<> (*read)(Draft&, const Value&) = nullptr;  ///< An error never quotes the value.
  std::string (*show)(const Draft&) = nullptr;       ///< As TOML. Empty if unset.
};

/// The commands that take a setting, as bits.
using Scope = unsigned;
namespace scope {
constexpr Scope of(Mode mode) { return 1U << std::to_underlying(mode); }
inline constexpr Scope run = of(Mode::run), up = of(Mode::up), sidecar = of(Mode::sidecar),
                       shim = of(Mode::shim);
inline constexpr Scope control = shim << 1;  ///< Those that look for a running Pillion.
inline constexpr Scope reporting = run | up | sidecar;
inline constexpr Scope wrapping = run | shim;
}  // namespace scope

struct Setting {
  std::string_view key{};       ///< Dotted. It is read from a file only if the scope has `up`.
  std::string_view flag{};      ///< Without its dashes. Empty for none.
  std::string_view variable{};  ///< Empty for none.
  Field field{};
  std::string_view fallback{};  ///< The default, for people.
  std::string_view help{};
  Scope scope = scope::reporting;
  /// For a secret's file: the variable that may hold the secret itself, and its name as a systemd credential.
  std::string_view secret_variable{};
  std::string_view credential{};
};

struct Section {
  std::string_view title;
  std::span<const Setting> settings;
  bool per_process = false;  ///< Its keys go under [process.NAME].
};

std::span<const Section> sections();

/// Null if there is none.
const Setting* find_setting(std::string_view key, bool per_process);

/// The keys that pillion.toml may have, in the table's order.
std::vector<std::string_view> file_keys(bool per_process);

/// Reads each value into its field, or reports why not.
void read_values(const Values& values, bool per_process, Draft& draft, Problems& problems);

}  // namespace pillion::config
