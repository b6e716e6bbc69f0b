#pragma once

#include <vector>

#include "os/spawn_plan.hpp"

namespace pillion::os {

/// What a new process does from its birth to its exec, with all that it needs made beforehand. It may share
/// Pillion's memory meanwhile, and Pillion may be running, so it calls nothing and writes only to its own
/// stack and to what is here.
struct ExecSteps {
  enum class Stage { setup, limit, nice, user, dir, exec, interpreter };

  /// Written to `report` if a step fails. A successful exec closes it.
  struct Failure {
    Stage stage = Stage::setup;
    int error = 0;
    int resource = 0;  ///< For `limit`.
  };

  static constexpr std::size_t pid_digits = 10;

  const SpawnPlan& plan;
  pid_t parent = 0;
  pid_t group = 0;  ///< The process group to join, or 0 to make one.
  int report = -1;
  std::vector<char*> candidates{};
  std::vector<char*> argv{};  ///< Begins with a spare slot, for /bin/sh.
  std::vector<char*> envp{};
  std::vector<char*> pid_places{};  ///< In `envp`, each with room for a pid.
};

/// Starts a process that takes the steps, on a stack that ends at `stack_top`. Both must last until its
/// `report` closes. Gives its pid, or -1 with errno set.
pid_t start_process(ExecSteps& steps, void* stack_top);

/// Starts a process that ends at once. Until it is reaped it counts as a task, and can lead a process group.
/// Gives its pid, or -1 with errno set.
pid_t start_placeholder();

/// Whether this many more processes could be started now.
bool has_room_for_processes(int count);

}  // namespace pillion::os
