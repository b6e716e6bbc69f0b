#pragma once

#include <sys/resource.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "os/loop.hpp"
#include "os/spawn.hpp"

namespace pillion::os {

class Tree;

/// The one caller of wait. It makes this process a subreaper, so every orphan of every Tree becomes its
/// child, and a Tree is gone exactly when none of this process's children belongs to it.
class Reaper {
 public:
  explicit Reaper(Loop& loop);

  /// Makes the trees from now on known to the next Pillion that holds the same lock, and ends what the last
  /// one left running: by SIGTERM, and after five seconds by SIGKILL. `lock` is a text that stands for it,
  /// and the caller holds it, so that Pillion is dead. Blocks, and gives how many processes there were.
  std::size_t take_over(std::string_view lock);

  /// Call on SIGCHLD.
  void reap();

  /// Kills every descendant that is left, and waits briefly for them: the last step before an exit.
  void kill_remaining();

 private:
  friend class Tree;

  /// What every process of a tree inherits. `su` resets the tag, and nginx overwrites the variable.
  struct Marks {
    std::string variable{};
    rlim_t tag = 0;
  };

  /// Children that Pillion did not spawn, and that were not there before it.
  const std::vector<Pid>& orphans();
  const Marks& marks_of(Pid orphan);
  Marks next_marks();
  void collect();
  /// Whether /proc could not be read during this `reap`, which is then repeated.
  bool missed_proc_reads() const;

  Loop& loop_;
  std::optional<std::uint64_t> owner_;             ///< For the tags, once there is a lock.
  std::map<Pid, Tree*> leaders_;                   ///< Null once the Tree is destroyed.
  std::map<Pid, std::shared_ptr<Spawn>> loading_;  ///< Those that may still be using Pillion's memory.
  std::set<Tree*> ending_;                         ///< Those whose leader is dead.
  std::set<Pid> foreign_;  ///< Left by the program that Pillion replaced with an exec.
  /// For those who only look, and ask for many trees at once. A `reap` ends it.
  std::vector<Pid> recent_orphans_;
  Instant recent_until_{};
  std::optional<std::vector<Pid>> orphans_;  ///< For the length of one `reap`.
  std::map<Pid, Marks> marks_;
  std::uint64_t trees_made_ = 0;
  std::uint64_t misses_before_ = 0;
  Timer again_;
  Timer repeat_;
};

}  // namespace pillion::os
