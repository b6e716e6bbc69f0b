#pragma once

#include <memory>

#include "config/config.hpp"
#include "state/directory.hpp"

namespace pillion::state {

/// What no two Pillions may share: a state directory, a worker's name at a Core, and a control socket.
struct Claims {
  std::shared_ptr<Directory> state_dir;
  Fd state_name;  ///< Keeps a second Pillion out while the state directory is gone; see os::lock_path.
  Fd worker_name;
  Fd socket;
  Fd choice;   ///< Keeps other commands of this name off the state directory that it chose.
  Fd project;  ///< Stands in for the state directory's lock, for an `up` that has none.
  /// Stands for the lock that makes this Pillion the only one here. Empty if it has none.
  std::string lock_name;
  std::string earlier_lock_name;  ///< What the last Pillion here had, if that differs.

  /// The settings as they were, if an earlier run of this job has the state directory and Core. This run's
  /// directory is then in the OverlapFolder.
  std::optional<config::Config> overlap;
};

/// Fails if something is taken. But a wrapped command `must_run` all the same, so for it `config` loses what
/// cannot be had, with a warning.
Result<Claims> claim(config::Config& config, bool must_run);

}  // namespace pillion::state
