#pragma once

#include <sys/resource.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "os/limits.hpp"
#include "os/user.hpp"

namespace pillion::os {

enum class Grouping {
  ours,     ///< Pillion's process group, so that a terminal treats the two as one job.
  group,    ///< A process group of its own.
  session,  ///< A session of its own. If stdout is a terminal, it becomes the controlling one.
  /// A process group of its own that it does not lead, as under a shell, so that it may still call setsid.
  /// It has no controlling terminal.
  member,
  job,  ///< The foreground job of the terminal that is its stdin. The pid given is `lead_session`'s.
};

struct SpawnPlan {
  std::vector<std::string> argv{};
  std::vector<std::string> environment{};    ///< Each "NAME=value". The program is looked for in its PATH.
  std::vector<std::string> pid_variables{};  ///< The names of more variables, to be set to its own pid.
  std::string dir{};                         ///< Empty for ours.
  std::optional<User> user{};
  std::array<int, 3> stdio{-1, -1, -1};  ///< -1 for ours.
  std::optional<int> close_from{};       ///< Descriptors from this one up are closed.
  std::optional<rlimit> descriptor_limit{};
  std::vector<Limit> limits{};  ///< These, the umask and the priority are set before the user changes.
  std::optional<mode_t> umask{};
  std::optional<int> nice{};
  std::optional<rlim_t> tag{};  ///< The Reaper's mark, for the soft RLIMIT_LOCKS.
  bool inherits_ignored_sigpipe = false;
  Grouping grouping = Grouping::group;
  int cgroup_procs = -1;  ///< The cgroup.procs file of a cgroup to join.
};

}  // namespace pillion::os
