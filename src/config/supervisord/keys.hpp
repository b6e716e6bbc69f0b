#pragma once

#include <optional>
#include <set>

#include "config/config.hpp"
#include "config/supervisord/ini.hpp"
#include "config/supervisord/traced.hpp"

namespace pillion::config::supervisord {

/// What all sections of one configuration share while it is read.
struct Reading {
  const Ini& ini;
  const Environment& environment;
  Problems& problems;
  /// The result is for a pillion.toml, so a variable that stays a reference need not be set now.
  bool is_for_import = false;
  TracedVariables shared{};  ///< The `environment` of [supervisord].
  std::size_t bytes_made = 0;
  std::set<const Entry*> used{};
  std::set<const IniSection*> warned_of{};
  std::size_t unknown_keys = 0;

  /// Counts what is made against the limit for all processes, and says so once. False beyond it.
  bool afford(std::size_t bytes, const Origin& origin);
  bool is_spent() const;
};

/// The values of one section, expanded and converted. A value that is wrong is reported and counts as
/// missing.
class Keys {
 public:
  Keys(Reading& reading, const IniSection& section) : reading_(reading), section_(section) {}

  /// What "%(name)s" may name, beyond `here`, `host_node_name` and the variables.
  std::map<std::string_view, Meaning> names;
  /// The process's own `environment`, once that is read.
  TracedVariables own;
  /// supervisord reads some keys before a program's `environment`, and there Pillion's variables win.
  bool own_come_first = false;

  /// The section's, or else that of [DEFAULT], or null. It then counts as used.
  const Entry* find(std::string_view key);
  /// Where the key is set, or else the section.
  const Origin& origin_of(std::string_view key);
  void complain(std::string_view key, std::string_view message) {
    reading_.problems.add(origin_of(key), message);
  }
  void warn(std::string_view key, std::string_view message) {
    reading_.problems.warn(origin_of(key), message);
  }

  std::optional<Traced> traced(std::string_view key);
  /// For a setting that cannot hold a reference.
  std::optional<std::string> text(std::string_view key);
  std::optional<bool> truth(std::string_view key);
  /// One outside the range becomes its nearer end.
  std::optional<std::int64_t> number(std::string_view key, std::int64_t least, std::int64_t most);
  /// A number with KB, MB or GB, or none.
  std::optional<std::int64_t> bytes(std::string_view key);
  TracedVariables variables();
  /// Fills `own`.
  void read_own_variables();

  /// The value of this part is taken as it is now, which `import` has to say.
  void fix(std::string_view key, const Traced::Part& part);

  /// Warns of each key of the section that nobody has asked for, and that is not among the `quiet` words.
  void warn_of_unused(std::string_view quiet = {});

 private:
  Result<Meaning> meaning_of(std::string_view name, const Entry& entry) const;
  Result<Traced> variable_named(std::string_view name) const;

  Reading& reading_;
  const IniSection& section_;
  std::set<std::string, std::less<>> asked_;
  std::optional<TracedVariables> first_reading_;  ///< Of `own`, while that is read a second time.
};

}  // namespace pillion::config::supervisord
