#pragma once

#include <functional>
#include <list>
#include <memory>
#include <set>

#include "os/cgroup.hpp"
#include "os/kill_switch.hpp"
#include "os/pipe_readers.hpp"
#include "os/reaper.hpp"
#include "os/spawn.hpp"

namespace pillion::os {

/// A spawned program, its leader, and all that descends from it, wherever that went. An orphan is known
/// by its cgroup, its process group, the marks that it inherited, or from having been seen in the tree.
/// Destroying a Tree kills what is left, and Pillion's death kills the leader's process group.
/// Call from the loop's thread.
class Tree {
 public:
  struct Events {
    std::function<void(ExitStatus)> exited{};  ///< The leader ended, and none took its place.
    std::function<void()> gone{};        ///< After that, the whole tree has ended. May destroy the Tree.
    std::function<void(int)> stopped{};  ///< The leader was stopped by this signal.
    std::function<void()> replaced{};    ///< The leader ended, and a survivor took its place.
    /// `is_loading` is over. After a failure, the leader exits.
    std::function<void(const Result<>&)> loaded{};
  };

  struct Options {
    bool owns_all_orphans = false;  ///< There is no other tree to tell them from.
    std::string cgroup_parent{};    ///< A delegated cgroup, or empty.
    bool daemon = false;            ///< When the leader exits 0, the youngest survivor takes its place.
    bool stops_as_group = false;    ///< The stop signal goes to the leader's whole process group at once.
    /// How long a stop waits for a process that is probably ending already, before it signals that one too.
    Duration grace{};
  };

  /// What the leader is, to a stop.
  enum class Leader {
    program,
    /// A shell of Pillion's making. Its programs get the signal whatever it traps, and if it dies of the
    /// stop the first of them takes its place, so that the exit status is a program's.
    our_shell,
  };

  static Result<std::unique_ptr<Tree>> spawn(Reaper& reaper, SpawnPlan plan, const Options& options,
                                             Events events);
  ~Tree();

  Pid leader() const { return leader_; }
  bool leader_lives() const { return leader_lives_; }
  /// The program had not been loaded when `spawn` stopped waiting for it, and still has not.
  bool is_loading() const { return loading_ != nullptr; }
  /// Every process that is known to belong to it.
  std::vector<Pid> members();
  /// As `members`, but it may miss an orphan of the last moment, and costs no more with many other trees.
  std::vector<Pid> recent_members();
  bool shares_our_group() const { return !own_group_; }
  /// Undoes `owns_all_orphans`: it is no longer the only tree.
  void share_orphans() { owns_all_orphans_ = false; }

  /// Sends the signal and SIGCONT to the leader, and from then on to each process whose parent has ended.
  /// So a worker is left to its master for as long as that lives. Only a shell is not counted on to pass
  /// the signal on, and the later programs of a pipeline get it last.
  void terminate(int number, Leader leader);

  void kill();

 private:
  friend class Reaper;

  Tree(Reaper& reaper, const Options& options, ino_t input, Events events);

  void lead_with(Pid pid);
  Result<> await_load(const std::shared_ptr<Spawn>& spawn);
  void finish_loading();
  void leader_exited(ExitStatus exit);
  void settle_exit();
  void replace_leader(const std::vector<Pid>& orphans);
  void sweep();
  std::vector<Pid> owned_orphans();
  std::vector<Pid> owned_orphans_now();
  void note_descendants(Pid root);
  bool has_group() const;
  bool in_group(Pid pid) const;
  bool group_lives() const;
  void ask_to_end(Pid top);
  void ask_group_to_end();
  void leave_to_trap();
  void end_wait_for_trap(bool trap_ran);
  void ask_orphans_to_end(const std::vector<Pid>& orphans);
  void kill_all(const std::vector<Pid>& members);

  Reaper& reaper_;
  Events events_;
  Pid leader_{};
  Pid group_{};  ///< The process group that it began in.
  bool leader_lives_ = false;
  std::optional<ExitStatus> unsettled_exit_;  ///< Until it is known whether a survivor takes its place.
  std::shared_ptr<Spawn> loading_;
  std::optional<Watch> load_watch_;
  bool own_group_ = false;
  bool owns_all_orphans_;
  bool daemon_;
  bool stops_as_group_;
  Reaper::Marks marks_;
  std::unique_ptr<Cgroup> cgroup_;
  std::list<KillSwitch> kill_switches_;
  int ending_signal_ = 0;  ///< What leftovers get: none yet, the stop signal, or SIGKILL.
  bool stopping_our_shell_ = false;
  bool group_asked_ = false;
  std::set<Pid> seen_;
  std::set<Pid> asked_;  ///< Those that have had the stop signal, or for which it is held back.
  Duration grace_;
  std::vector<Pid> left_to_trap_;  ///< The programs of a leading script, which has probably told them.
  Timer trap_deadline_;
  PipeReaders readers_;
};

}  // namespace pillion::os
