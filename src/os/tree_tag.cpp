#include "os/tree_tag.hpp"

#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "base/text.hpp"
#include "base/time.hpp"
#include "os/proc.hpp"

namespace pillion::os {
namespace {

constexpr unsigned tree_bits = 32;
constexpr rlim_t owner_mask = (rlim_t{1} << 30U) - 1;
constexpr rlim_t tag_mark = rlim_t{1} << 62U;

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

}  // namespace

rlim_t tree_tag(std::uint64_t owner, std::uint64_t tree) {
  return tag_mark | ((owner & owner_mask) << tree_bits) | static_cast<std::uint32_t>(tree);
}

rlim_t tag_of(Pid pid) { return parse_integer<rlim_t>(soft_limit(pid, "Max file locks")).value_or(0); }

std::size_t end_survivors(std::uint64_t owner) {
  const Instant kill_at = BootClock::now() + 5s;
  std::set<Pid> signalled;
  std::set<Pid> found;
  for (auto left = survivors_of(owner); !left.empty(); left = survivors_of(owner)) {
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

}  // namespace pillion::os
