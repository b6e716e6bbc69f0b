#pragma once

#include <functional>
#include <memory>
#include <set>

#include "os/cgroup.hpp"
#include "os/reaper.hpp"
#include "os/spawn.hpp"

namespace pillion::os {

/// A spawned program, its leader, and all that descends from it, wherever that went. An orphan is known
/// by its cgroup, its process group, the marker in its environment, or from having been seen in the tree.
/// Destroying a Tree kills what is left. Call from the loop's thread.
class Tree {
 public:
  struct Events {
    std::function<void(ExitStatus)> exited{};  ///< The leader ended.
    std::function<void()> gone{};              ///< Then, all of it has. May destroy the Tree.
    std::function<void(int)> stopped{};        ///< The leader was stopped by this signal.
  };

  struct Options {
    bool owns_all_orphans = false;  ///< There is no other tree to tell them from.
    std::string cgroup_parent{};    ///< A delegated cgroup, or empty.
  };

  static Result<std::unique_ptr<Tree>> spawn(Reaper& reaper, SpawnPlan plan, const Options& options,
                                             Events events);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree();

  Pid leader() const { return leader_; }
  bool shares_our_group() const { return !own_group_; }

  void signal_leader(int number) const;

  /// Sends the signal and SIGCONT to the leader, or with `whole_group` to its process group too.
  /// Whatever outlives the leader without having had the signal gets it then.
  void terminate(int number, bool whole_group);

  void kill();

 private:
  friend class Reaper;

  Tree(Reaper& reaper, Events events) : reaper_(reaper), events_(std::move(events)) {}

  void leader_stopped(int number) const;
  void leader_exited(ExitStatus exit);
  void sweep();
  std::vector<Pid> owned_orphans();
  std::vector<Pid> survey(std::vector<Pid> roots);
  bool in_group(Pid pid) const;
  bool group_lives() const;
  void signal_group(int number) const;
  void signal_leftovers(const std::vector<Pid>& orphans);

  Reaper& reaper_;
  Events events_;
  Pid leader_{};
  bool leader_lives_ = false;
  bool own_group_ = false;
  bool owns_all_orphans_ = false;
  std::string marker_;
  std::unique_ptr<Cgroup> cgroup_;
  int ending_signal_ = 0;  ///< What leftovers get: none yet, the stop signal, or SIGKILL.
  std::set<Pid> seen_;
  std::set<Pid> signalled_;
};

}  // namespace pillion::os
