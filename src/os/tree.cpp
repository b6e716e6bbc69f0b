#include "os/tree.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <utility>

#include "os/proc.hpp"

namespace pillion::os {
namespace {

/// A stopped process handles no signal until it is continued.
void send_and_continue(pid_t target, int number) {
  ::kill(target, number);
  if (number != SIGKILL) ::kill(target, SIGCONT);
}

}  // namespace

Result<std::unique_ptr<Tree>> Tree::spawn(Reaper& reaper, SpawnPlan plan, const Options& options,
                                          Events events) {
  std::unique_ptr<Tree> tree(new Tree(reaper, std::move(events)));
  tree->own_group_ = plan.grouping != Grouping::ours;
  tree->owns_all_orphans_ = options.owns_all_orphans;
  tree->marker_ = reaper.next_marker();
  const std::string assignment = format("{}=", marker_variable);
  std::erase_if(plan.environment, [&](const std::string& entry) { return entry.starts_with(assignment); });
  plan.environment.push_back(assignment + tree->marker_);
  if (!options.cgroup_parent.empty()) {
    tree->cgroup_ = Cgroup::create(format("{}/tree-{}", options.cgroup_parent, tree->marker_));
  }
  const Fd join = tree->cgroup_ ? tree->cgroup_->open_for_joining() : Fd();
  plan.cgroup_procs = join.get();

  const auto leader = os::spawn(plan);
  if (!leader) return std::unexpected(leader.error());
  tree->leader_ = *leader;
  tree->leader_lives_ = true;
  reaper.leaders_[*leader] = tree.get();
  return tree;
}

Tree::~Tree() {
  kill();
  reaper_.ending_.erase(this);
  if (leader_lives_) reaper_.leaders_[leader_] = nullptr;
}

void Tree::signal_leader(int number) const {
  if (leader_lives_) ::kill(std::to_underlying(leader_), number);
}

void Tree::terminate(int number, bool whole_group) {
  if (ending_signal_ != 0) return;
  ending_signal_ = number;
  if (!leader_lives_) return reaper_.again_.soon();

  // Surveyed first: after the leader's death, its children can no longer be found through it.
  const std::vector<Pid> members = survey({leader_});
  if (!whole_group || !own_group_) return send_and_continue(std::to_underlying(leader_), number);
  std::ranges::copy_if(members, std::inserter(signalled_, signalled_.end()),
                       [this](Pid pid) { return in_group(pid); });
  signal_group(number);
}

void Tree::kill() {
  if (!leader_lives_ && !reaper_.ending_.contains(this)) return;  // Gone: its number may be another's by now.
  ending_signal_ = SIGKILL;
  reaper_.orphans_.reset();
  std::vector<Pid> roots = owned_orphans();
  if (leader_lives_) roots.push_back(leader_);
  signal_leftovers(roots);
  reaper_.orphans_.reset();
  reaper_.again_.soon();
}

void Tree::leader_stopped(int number) const {
  if (events_.stopped) events_.stopped(number);
}

void Tree::leader_exited(ExitStatus exit) {
  leader_lives_ = false;
  std::function{events_.exited}(exit);
}

void Tree::sweep() {
  const std::vector<Pid> orphans = owned_orphans();
  if (!orphans.empty() || group_lives()) return signal_leftovers(orphans);
  reaper_.ending_.erase(this);
  if (events_.gone) std::function{events_.gone}();
}

std::vector<Pid> Tree::owned_orphans() {
  std::vector<Pid> owned = reaper_.orphans();
  if (owns_all_orphans_ || owned.empty()) return owned;
  if (cgroup_) std::ranges::copy(cgroup_->members(), std::inserter(seen_, seen_.end()));
  std::erase_if(owned, [this](Pid pid) {
    return !seen_.contains(pid) && !in_group(pid) && reaper_.marker_of(pid) != marker_;
  });
  return owned;
}

std::vector<Pid> Tree::survey(std::vector<Pid> roots) {
  std::vector<Pid> members = with_descendants(std::move(roots));
  seen_.insert(members.begin(), members.end());
  return members;
}

bool Tree::in_group(Pid pid) const {
  return own_group_ && ::getpgid(std::to_underlying(pid)) == std::to_underlying(leader_);
}

bool Tree::group_lives() const {
  // While a child of ours that is not reaped is in the group, its number cannot have been reused.
  siginfo_t info{};
  return own_group_ && ::waitid(P_PGID, std::to_underlying(leader_), &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void Tree::signal_group(int number) const {
  if (std::to_underlying(leader_) > 1 && group_lives())
    send_and_continue(-std::to_underlying(leader_), number);
}

void Tree::signal_leftovers(const std::vector<Pid>& orphans) {
  if (ending_signal_ == 0) return;
  const bool forced = ending_signal_ == SIGKILL;
  // What a signalled process starts while it cleans up is left in peace, until it is an orphan itself.
  std::vector<Pid> roots = orphans;
  if (!forced) std::erase_if(roots, [this](Pid pid) { return signalled_.contains(pid); });
  const std::vector<Pid> members = survey(roots);

  // One signal to the group cannot miss a fork and needs no /proc, but nobody is to be asked twice.
  const bool to_group = forced || signalled_.empty();
  std::vector<Pid> one_by_one;
  for (const Pid pid : members) {
    const bool first_time = signalled_.insert(pid).second;
    if ((forced || first_time) && !(to_group && in_group(pid))) one_by_one.push_back(pid);
  }
  signalled_.insert(leader_);
  if (forced && cgroup_) cgroup_->kill();
  if (to_group) signal_group(ending_signal_);
  for (const Pid pid : one_by_one) send_and_continue(std::to_underlying(pid), ending_signal_);
}

}  // namespace pillion::os
