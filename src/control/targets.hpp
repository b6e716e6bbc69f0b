#pragma once

#include <string>
#include <vector>

#include "control/supervisor.hpp"

namespace pillion::control {

/// What a command names: a process, or one of its several copies.
struct Target {
  supervise::Process& process;
  unsigned copy = 0;
};

using Targets = std::vector<Target>;

inline std::string copies_counted(unsigned count) {
  return format("{} {}", count, count == 1 ? "copy" : "copies");
}

/// For a process's name, or a copy's.
Result<Target> target_named(const Supervisor& supervisor, const std::string& name);

enum class Verb { start, stop, restart, signal, status };
constexpr auto names_of(Verb) { return names("start", "stop", "restart", "signal", "status"); }

/// For such names and for patterns, each target once. A pattern chooses among `all_targets`, or else among
/// their copies. Fails if one of them stands for nothing.
Result<Targets> targets_named(const Supervisor& supervisor, const std::vector<std::string>& names, Verb verb);

/// What `--all` stands for. It never runs a job that is done, or that waits for a command or for its time; it
/// restarts nothing that is idle; and it signals only what has a child.
Targets all_targets(const Supervisor& supervisor, Verb verb);

/// It is ready, or is a job that has succeeded.
bool is_well(const Target& target);

}  // namespace pillion::control
