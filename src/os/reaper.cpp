#include "os/reaper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <utility>

#include "base/text.hpp"
#include "os/proc.hpp"
#include "os/tree.hpp"

namespace pillion::os {
namespace {

// A tag is a number that says whose descendant a process is, even after it has left its session, changed its
// user and overwritten its environment, as daemons do. It is kept in the soft RLIMIT_LOCKS, which every child
// inherits, anybody may read, and Linux has not enforced since 2.4.
constexpr unsigned tree_bits = 32;
constexpr rlim_t owner_mask = (rlim_t{1} << 30U) - 1;
constexpr rlim_t tag_mark = rlim_t{1} << 62U;

/// `owner` stands for one Pillion and those that follow it, and `tree` for one spawn.
rlim_t tree_tag(std::uint64_t owner, std::uint64_t tree) {
  return tag_mark | ((owner & owner_mask) << tree_bits) | static_cast<std::uint32_t>(tree);
}

/// 0 if it has none.
rlim_t tag_of(Pid pid) { return parse_integer<rlim_t>(soft_limit(pid, "Max file locks")).value_or(0); }

std::set<Pid> survivors_of(std::uint64_t owner) {
  std::set<Pid> survivors;
  for (const Pid pid : all_processes()) {
    if (tag_of(pid) >> tree_bits != tree_tag(owner, 0) >> tree_bits) continue;
    if (!status_field(pid, "State").starts_with('Z') && ::kill(std::to_underlying(pid), 0) == 0)
      survivors.insert(pid);
  }
  // A child of the last Pillion may have started this one.
  for (const Pid pid : with_ancestors(Pid{::getpid()})) survivors.erase(pid);
  return survivors;
}

std::vector<Pid> own_children() {
  siginfo_t info{};
  if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return {};  // Cheaper than /proc.
  return children_of(Pid{::getpid()});
}

}  // namespace

Reaper::Reaper(Loop& loop)
    : loop_(loop), again_(loop, [this] { reap(); }), repeat_(loop, [this] { reap(); }) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (const Pid pid : own_children()) foreign_.insert(pid);
  if (!foreign_.empty()) again_.soon();  // One may be dead already, its SIGCHLD spent.
}

std::size_t Reaper::take_over(std::string_view lock) {
  owner_ = stable_hash(lock);
  const Instant kill_at = BootClock::now() + 5s;
  std::set<Pid> signalled;
  std::set<Pid> found;
  for (auto left = survivors_of(*owner_); !left.empty(); left = survivors_of(*owner_)) {
    const Instant now = BootClock::now();
    if (now > kill_at + 1s) break;
    found.insert(left.begin(), left.end());
    for (const Pid pid : left) {
      if (now >= kill_at) {
        ::kill(std::to_underlying(pid), SIGKILL);
      } else if (!left.contains(parent_of(pid)) && signalled.insert(pid).second) {
        ::kill(std::to_underlying(pid), SIGTERM);  // A worker is its master's to stop.
      }
    }
    std::this_thread::sleep_for(20ms);
  }
  return found.size();
}

void Reaper::reap() {
  repeat_.after(50ms);  // Stands unless all of this gets done.
  misses_before_ = proc_misses();
  collect();
  recent_until_ = {};
  orphans_.reset();
  // A Tree's events may destroy any Tree.
  for (Tree* tree : std::vector(ending_.begin(), ending_.end())) {
    if (ending_.contains(tree)) tree->sweep();
  }
  orphans_.reset();
  if (!missed_proc_reads()) repeat_.cancel();
}

bool Reaper::missed_proc_reads() const { return proc_misses() != misses_before_; }

void Reaper::collect() {
  int status = 0;
  for (pid_t id = 0; (id = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    const Pid pid{id};
    const auto leader = leaders_.find(pid);
    Tree* tree = leader == leaders_.end() ? nullptr : leader->second;
    if (WIFSTOPPED(status)) {
      if (tree && tree->events_.stopped) tree->events_.stopped(WSTOPSIG(status));
      continue;
    }
    leaders_.erase(pid);
    loading_.erase(pid);
    foreign_.erase(pid);
    marks_.erase(pid);
    if (!tree) continue;
    ending_.insert(tree);
    tree->leader_exited(WIFSIGNALED(status) ? ExitStatus::killed_by(WTERMSIG(status))
                                            : ExitStatus{WEXITSTATUS(status)});
  }
}

const std::vector<Pid>& Reaper::orphans() {
  if (!orphans_) {
    orphans_ = own_children();
    std::erase_if(*orphans_, [this](Pid pid) { return leaders_.contains(pid) || foreign_.contains(pid); });
  }
  return *orphans_;
}

const Reaper::Marks& Reaper::marks_of(Pid orphan) {
  Marks& marks = marks_[orphan];
  if (marks.tag == 0) marks.tag = tag_of(orphan);
  // An empty answer is asked for again: the environment is unreadable for a moment during an exec.
  if (marks.variable.empty()) marks.variable = variable_of(orphan, marker_variable);
  return marks;
}

Reaper::Marks Reaper::next_marks() {
  ++trees_made_;
  return {format("{}.{}", ::getpid(), trees_made_), tree_tag(owner_.value_or(::getpid()), trees_made_)};
}

void Reaper::kill_remaining() {
  sigset_t child_ended;
  ::sigemptyset(&child_ended);
  ::sigaddset(&child_ended, SIGCHLD);
  const timespec timeout{.tv_sec = 0, .tv_nsec = 200'000'000};
  const Instant deadline = BootClock::now() + 1s;
  do {
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    std::vector<Pid> remaining = own_children();
    std::erase_if(remaining, [this](Pid pid) { return foreign_.contains(pid); });
    if (remaining.empty()) return;
    for (const Pid pid : with_descendants(remaining)) ::kill(std::to_underlying(pid), SIGKILL);
  } while (::sigtimedwait(&child_ended, nullptr, &timeout) > 0 && BootClock::now() < deadline);
}

}  // namespace pillion::os
