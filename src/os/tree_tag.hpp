#pragma once

#include <sys/resource.h>

#include <cstdint>

#include "os/pid.hpp"

/// A number that says whose descendant a process is, even after it has left its session, changed its user
/// and overwritten its environment, as daemons do. It is kept in the soft RLIMIT_LOCKS, which every child
/// inherits, anybody may read, and Linux has not enforced since 2.4.
namespace pillion::os {

/// `owner` stands for one Pillion and those that follow it, and `tree` for one spawn.
rlim_t tree_tag(std::uint64_t owner, std::uint64_t tree);

/// 0 if it has none.
rlim_t tag_of(Pid pid);

/// Ends what an earlier Pillion with this `owner` left running: by SIGTERM, and after five seconds by
/// SIGKILL. The caller holds that Pillion's lock, so it is dead. Blocks, and gives how many there were.
std::size_t end_survivors(std::uint64_t owner);

}  // namespace pillion::os
