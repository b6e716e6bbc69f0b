#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/scheduler.hpp"
#include "os/pid.hpp"

namespace pillion::os {

class Tree;

/// The one caller of wait. It makes this process a subreaper, so every orphan of every Tree becomes its
/// child, and a Tree is gone exactly when none of this process's children belongs to it.
class Reaper {
 public:
  explicit Reaper(Scheduler& scheduler);

  /// Call on SIGCHLD.
  void reap();

  /// Kills every descendant that is left, and waits briefly for them: the last step before an exit.
  void kill_remaining();

 private:
  friend class Tree;

  /// Children that Pillion did not spawn, and that were not there before it.
  const std::vector<Pid>& orphans();
  const std::string& marker_of(Pid orphan);
  std::string next_marker();
  void collect();

  std::map<Pid, Tree*> leaders_;             ///< Null once the Tree is destroyed.
  std::set<Tree*> ending_;                   ///< Those whose leader is dead.
  std::set<Pid> foreign_;                    ///< Left by the program that Pillion replaced with an exec.
  std::optional<std::vector<Pid>> orphans_;  ///< For the length of one `reap`.
  std::map<Pid, std::string> markers_;
  std::uint64_t trees_made_ = 0;
  Timer again_;
};

}  // namespace pillion::os
