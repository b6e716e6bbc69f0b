#include "os/tree.hpp"

#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <utility>

#include "os/proc.hpp"
#include "os/shells.hpp"

namespace pillion::os {
namespace {

/// A stopped process handles no signal until it is continued.
void send_and_continue(pid_t target, int number) {
  ::kill(target, number);
  ::kill(target, SIGCONT);
}

ino_t inode_of_input(const SpawnPlan& plan) {
  struct stat input{};
  ::fstat(std::max(plan.stdio[STDIN_FILENO], STDIN_FILENO), &input);
  return input.st_ino;
}

}  // namespace

Tree::Tree(Reaper& reaper, const Options& options, ino_t input, Events events)
    : reaper_(reaper),
      events_(std::move(events)),
      owns_all_orphans_(options.owns_all_orphans),
      daemon_(options.daemon),
      stops_as_group_(options.stops_as_group),
      marks_(reaper.next_marks()),
      grace_(options.grace),
      trap_deadline_(reaper.loop_, [this] { end_wait_for_trap(true); }),
      readers_(reaper.loop_, input, [this](Pid reader) { ask_to_end(reader); }) {}

Result<std::unique_ptr<Tree>> Tree::spawn(Reaper& reaper, SpawnPlan plan, const Options& options,
                                          Events events) {
  std::unique_ptr<Tree> tree(new Tree(reaper, options, inode_of_input(plan), std::move(events)));
  tree->own_group_ = plan.grouping != Grouping::ours;
  const std::string assignment = format("{}=", marker_variable);
  std::erase_if(plan.environment, [&](const std::string& entry) { return entry.starts_with(assignment); });
  plan.environment.push_back(assignment + tree->marks_.variable);
  if (!options.owns_all_orphans || reaper.owner_) plan.tag = tree->marks_.tag;
  if (!options.cgroup_parent.empty()) {
    tree->cgroup_ = Cgroup::create(format("{}/tree-{}", options.cgroup_parent, tree->marks_.variable));
  }
  const Fd join = tree->cgroup_ ? tree->cgroup_->open_for_joining() : Fd();
  plan.cgroup_procs = join.get();
  auto kill_switch = KillSwitch::open();
  if (!kill_switch) return not_the_programs_fault(kill_switch.error());
  const KillSwitch& armed = tree->kill_switches_.emplace_back(std::move(*kill_switch));

  const auto spawn = Spawn::begin(std::move(plan));
  if (!spawn) return std::unexpected(spawn.error());
  tree->group_ = (*spawn)->group();
  // Pillion's own group may hold the rest of the caller's pipeline.
  tree->own_group_ ? armed.aim_at_group(tree->group_) : armed.aim_at_process(tree->group_);
  if (const Result<> loaded = tree->await_load(*spawn); !loaded) return std::unexpected(loaded.error());
  return tree;
}

Result<> Tree::await_load(const std::shared_ptr<Spawn>& spawn) {
  // Where one program hangs, many may.
  const auto outcome = spawn->outcome(reaper_.loading_.empty() ? 20ms : 1ms);
  if (outcome && !*outcome) {
    ::waitpid(std::to_underlying(spawn->pid()), nullptr, 0);
    return *outcome;
  }
  lead_with(spawn->pid());
  if (outcome) return {};
  loading_ = reaper_.loading_[leader_] = spawn;
  load_watch_.emplace(reaper_.loop_, spawn->take_report(), [this] { finish_loading(); }).want_read(true);
  return {};
}

void Tree::finish_loading() {
  const auto outcome = loading_->outcome();
  if (!outcome) return;
  load_watch_.reset();
  loading_.reset();
  reaper_.loading_.erase(leader_);
  if (events_.loaded) std::function{events_.loaded}(*outcome);
}

Tree::~Tree() {
  kill();
  reaper_.ending_.erase(this);
  if (leader_lives_) reaper_.leaders_[leader_] = nullptr;
}

std::vector<Pid> Tree::members() {
  std::vector<Pid> roots = owned_orphans_now();
  if (leader_lives_) roots.insert(roots.begin(), leader_);
  return with_descendants(std::move(roots));
}

void Tree::terminate(int number, Leader leader) {
  if (ending_signal_ != 0) return;
  if (loading_) finish_loading();
  if (loading_) return kill();  // It has no work to finish, and its memory is still Pillion's.
  ending_signal_ = number;
  if (!leader_lives_) {
    readers_.set_grace(number, 200ms, 200ms);  // What a crash leaves has little time in all.
    return reaper_.again_.soon();
  }
  readers_.set_grace(number, std::min<Duration>(2s, grace_), grace_);

  // Noted first: after the leader's death, its children can no longer be found through it.
  note_descendants(leader_);
  stopping_our_shell_ = leader == Leader::our_shell;
  if (stops_as_group_ && in_group(leader_)) return ask_group_to_end();
  asked_.insert(leader_);
  if (!stopping_our_shell_ && seen_.size() > 1) leave_to_trap();
  ask_to_end(leader_);
  if (daemon_) ask_orphans_to_end(owned_orphans_now());
}

void Tree::kill() {
  if (!leader_lives_ && !reaper_.ending_.contains(this)) return;  // Gone: its number may be another's by now.
  ending_signal_ = SIGKILL;
  kill_all(members());
  reaper_.again_.soon();
}

void Tree::lead_with(Pid pid) {
  leader_ = pid;
  leader_lives_ = true;
  reaper_.leaders_[pid] = this;
  reaper_.ending_.erase(this);
}

void Tree::leader_exited(ExitStatus exit) {
  leader_lives_ = false;
  if (loading_) finish_loading();
  if (exit.signal != 0) end_wait_for_trap(false);
  unsettled_exit_ = exit;
  settle_exit();
}

void Tree::settle_exit() {
  const bool detached = daemon_ && unsettled_exit_->code == 0 && ending_signal_ == 0;
  const bool shell_died = stopping_our_shell_ && unsettled_exit_->signal != 0 && ending_signal_ != SIGKILL;
  const std::vector<Pid> orphans = detached || shell_died ? owned_orphans_now() : std::vector<Pid>();
  if (detached && reaper_.missed_proc_reads()) return;
  stopping_our_shell_ = false;
  const ExitStatus exit = *unsettled_exit_;
  unsettled_exit_.reset();
  if (orphans.empty()) return std::function{events_.exited}(exit);
  replace_leader(orphans);
  std::function{events_.replaced}();
}

void Tree::replace_leader(const std::vector<Pid>& orphans) {
  // A daemon is the last thing that its command starts, and a script's program the first of a pipeline.
  lead_with(ending_signal_ == 0 ? orphans.back() : orphans.front());
  if (ending_signal_ != 0) return ask_orphans_to_end(orphans);

  // A daemon may have made its own process group already, or be about to.
  kill_switches_.erase(std::next(kill_switches_.begin()), kill_switches_.end());
  for (const pid_t group : std::set{::getpgid(std::to_underlying(leader_)), std::to_underlying(leader_)}) {
    auto kill_switch = KillSwitch::open();
    if (!kill_switch || group <= 1 || group == ::getpgrp()) continue;
    kill_switch->aim_at_group(Pid{group});
    kill_switches_.push_back(std::move(*kill_switch));
  }
}

void Tree::sweep() {
  if (unsettled_exit_) {
    if (!reaper_.missed_proc_reads()) reaper_.again_.soon();
    return settle_exit();
  }
  const std::vector<Pid> orphans = owned_orphans();
  if (orphans.empty() && !group_lives() && !reaper_.missed_proc_reads()) {
    reaper_.ending_.erase(this);
    if (events_.gone) std::function{events_.gone}();
  } else if (ending_signal_ == SIGKILL) {
    kill_all(with_descendants(orphans));
  } else if (ending_signal_ != 0) {
    ask_orphans_to_end(orphans);
  }
}

std::vector<Pid> Tree::owned_orphans() {
  std::vector<Pid> owned = reaper_.orphans();
  if (owns_all_orphans_ || owned.empty()) return owned;
  if (cgroup_) std::ranges::copy(cgroup_->members(), std::inserter(seen_, seen_.end()));
  std::erase_if(owned, [this](Pid pid) {
    if (seen_.contains(pid) || in_group(pid)) return false;
    const Reaper::Marks& marks = reaper_.marks_of(pid);
    return marks.tag != marks_.tag && marks.variable != marks_.variable;
  });
  return owned;
}

/// For use outside a sweep: it neither trusts the Reaper's cached list of orphans nor leaves one behind.
std::vector<Pid> Tree::owned_orphans_now() {
  reaper_.orphans_.reset();
  std::vector<Pid> owned = owned_orphans();
  reaper_.orphans_.reset();
  return owned;
}

std::vector<Pid> Tree::recent_members() {
  if (BootClock::now() >= reaper_.recent_until_) {
    reaper_.orphans_.reset();
    reaper_.recent_orphans_ = reaper_.orphans();
    reaper_.recent_until_ = BootClock::now() + 500ms;
  }
  reaper_.orphans_ = reaper_.recent_orphans_;
  std::vector<Pid> roots = owned_orphans();
  reaper_.orphans_.reset();
  if (leader_lives_) roots.push_back(leader_);
  return with_descendants(std::move(roots));
}

void Tree::note_descendants(Pid root) {
  for (const Pid pid : with_descendants({root})) seen_.insert(pid);
}

bool Tree::has_group() const { return own_group_ && kill_switches_.front().has_target(); }

bool Tree::in_group(Pid pid) const {
  return ::getpgid(std::to_underlying(pid)) == std::to_underlying(group_) && has_group();
}

bool Tree::group_lives() const {
  // While a child of ours that is not reaped is in the group, its number cannot come to be another's.
  siginfo_t info{};
  return has_group() && ::waitid(P_PGID, std::to_underlying(group_), &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/// Those that have left the group get the signal when their parents have ended.
void Tree::ask_group_to_end() {
  for (const Pid pid : members()) {
    if (in_group(pid)) asked_.insert(pid);
  }
  group_asked_ = true;
  send_and_continue(-std::to_underlying(group_), ending_signal_);
}

/// `trap 'kill $p' TERM; server & p=$!; wait` passes the signal on and ends at once. A second TERM would make
/// many a server drop its work, so one that handles the signal is given time first.
void Tree::leave_to_trap() {
  if (!is_shell(leader_) || is_shell_without_trap(leader_, ending_signal_)) return;
  for (const Pid program : children_of(leader_)) {
    if (catches(program, ending_signal_) && asked_.insert(program).second) left_to_trap_.push_back(program);
  }
  if (!left_to_trap_.empty()) trap_deadline_.after(grace_);
}

void Tree::end_wait_for_trap(bool trap_ran) {
  for (const Pid program : std::exchange(left_to_trap_, {})) {
    // One that has taken its handler away since has had the signal.
    if (!trap_ran || catches(program, ending_signal_)) asked_.erase(program);
  }
  if (trap_ran) reaper_.again_.soon();
}

void Tree::ask_to_end(Pid top) {
  if (ending_signal_ == SIGKILL) return;
  for (std::vector<Pid> left{top}; !left.empty();) {
    const Pid pid = left.back();
    left.pop_back();
    const bool is_ours = stopping_our_shell_ && pid == leader_;
    const bool has_no_trap = (is_ours || seen_.size() > 1) && is_shell_without_trap(pid, ending_signal_);
    for (const Pid program : is_ours || has_no_trap ? children_of(pid) : std::vector<Pid>()) {
      if (asked_.insert(program).second && !readers_.hold_if_fed(program)) left.push_back(program);
    }
    // A shell that lived through the signal, as it does through WINCH, would go on to its next command.
    // Whether a script file traps INT cannot be seen, so it gets that one as it is.
    const bool must_end = has_no_trap && (is_ours || ending_signal_ != SIGINT);
    send_and_continue(std::to_underlying(pid), must_end ? SIGTERM : ending_signal_);
  }
}

void Tree::ask_orphans_to_end(const std::vector<Pid>& orphans) {
  // Without /proc, the process group is all that can be found.
  if (!has_proc() && !group_asked_ && group_lives()) {
    group_asked_ = true;
    send_and_continue(-std::to_underlying(group_), ending_signal_);
  }
  // What a process starts while it cleans up is left in peace, until it is an orphan itself.
  for (const Pid orphan : orphans) {
    if (!asked_.insert(orphan).second) continue;
    note_descendants(orphan);
    if (!readers_.hold(orphan)) ask_to_end(orphan);
  }
}

void Tree::kill_all(const std::vector<Pid>& members) {
  seen_.insert(members.begin(), members.end());
  if (cgroup_) cgroup_->kill();
  // One signal to the group cannot miss a fork, and needs no /proc.
  if (std::to_underlying(group_) > 1 && group_lives()) ::kill(-std::to_underlying(group_), SIGKILL);
  for (const Pid pid : members) ::kill(std::to_underlying(pid), SIGKILL);
}

}  // namespace pillion::os
