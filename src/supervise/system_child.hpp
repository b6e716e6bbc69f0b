#pragma once

#include "os/loop.hpp"
#include "os/tree.hpp"
#include "supervise/launcher.hpp"

namespace pillion::supervise {

/// What a real child is wired to.
struct Surroundings {
  os::Loop& loop;
  os::Reaper& reaper;
  const config::Process& spec;
  std::string_view label;
  logs::Output& output;
};

/// Adds pipes or terminals and a notification socket to the plan, and spawns it.
Result<std::unique_ptr<Child>> spawn_child(const Surroundings& around, os::SpawnPlan plan,
                                           const os::Tree::Options& options, Child::Events events);

}  // namespace pillion::supervise
