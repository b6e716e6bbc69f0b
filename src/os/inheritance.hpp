#pragma once

#include <sys/resource.h>

#include <optional>

namespace pillion::os {

/// What Pillion changes for itself at its start, as it was before. Children get the original.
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
