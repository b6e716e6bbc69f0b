#pragma once

#include <sys/resource.h>

#include <optional>

namespace pillion::os {

/// What Pillion was started with and changed for itself, but owes to its children as it was.
struct Inheritance {
  rlimit descriptor_limit{};
  std::optional<int> first_own_descriptor{};  ///< If known: the caller passed none from this one up.
};

/// The first thing a supervisor does: it hides its memory and environment from its children, fills closed
/// standard descriptors, and raises its own descriptor limit.
Inheritance become_supervisor();

}  // namespace pillion::os
