#pragma once

#include "config/supervisord/keys.hpp"

namespace pillion::config::supervisord {

/// A [program:NAME] in one of its groups. One that no [group] names is a group by itself.
struct Program {
  std::string name{};
  const IniSection* section = nullptr;
  std::string group{};
  std::optional<std::int64_t> priority{};  ///< The group's.
};

/// What [supervisord] gives to each program that does not say otherwise, apart from variables.
struct Inherited {
  std::optional<Traced> user{};
  std::optional<Traced> folder{};
  Values values{};
};

/// Adds the settings of its numbered processes. False once a limit is reached.
bool add_processes(Reading& reading, const Program& program, const Inherited& inherited,
                   std::vector<ProcessValues>& processes);

Keys keys_of(Reading& reading, const Program& program);

// For the keys that other sections have too.
std::optional<std::int64_t> priority_of(Keys& keys);
std::optional<Value> umask_of(Keys& keys);
/// The path as seen from the folder, or else from the working directory.
Traced from_folder(const Traced& path, const std::optional<Traced>& folder);

}  // namespace pillion::config::supervisord
