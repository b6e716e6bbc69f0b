#pragma once

#include <sys/resource.h>

#include <optional>

namespace pillion::os {

/// What Pillion was started with and changed for itself, but owes to its children as it was.
struct Inheritance {
  rlimit descriptor_limit{};
  std::optional<int> first_own_descriptor{};  ///< If known: the caller passed none from this one up.
};

/// The first thing a supervisor does: it fills closed standard descriptors, and raises its own descriptor
/// limit.
Inheritance become_supervisor();

/// Keeps all but root out of this process's memory and environment. The kernel has one switch for those and
/// for /proc/PID/fd, so a child can then no longer write to Pillion's stdout by that name.
void hide_from_children();

}  // namespace pillion::os
