#pragma once

#include "os/keyboard.hpp"
#include "os/notify.hpp"
#include "os/tree.hpp"
#include "supervise/child_streams.hpp"
#include "supervise/launcher.hpp"

namespace pillion::supervise {

/// What a real child is wired to.
struct Surroundings {
  os::Loop& loop;
  os::Reaper& reaper;
  const config::Process& spec;
  std::string_view label;
  logs::Output& output;
  ChildStreams::Input input;
  std::unique_ptr<os::Keyboard>& keyboard;  ///< An interactive child sets it for as long as it lives.
  os::NotifyListener::Receiver relay;       ///< If set, it takes all that the child says through sd_notify.
};

/// Adds the standard streams and a notification socket to the plan, and spawns it.
Result<std::unique_ptr<Child>> spawn_child(const Surroundings& around, os::SpawnPlan plan,
                                           const os::Tree::Options& options, Child::Events events);

}  // namespace pillion::supervise
