#pragma once

#include <memory>

#include "app/state_dir.hpp"
#include "config/config.hpp"

namespace pillion::app {

/// What no two Pillions may share: a state directory, a worker's name at a Core, and a control socket.
struct Claims {
  std::shared_ptr<StateDir> state_dir;
  Fd state_name;  ///< Keeps a second Pillion out while the state directory is gone; see os::lock_path.
  Fd worker_name;
  Fd socket;
  Fd project;  ///< Stands in for the state directory's lock, for an `up` that has none.
  /// Stands for the lock that makes this Pillion the only one here. Empty if it has none.
  std::string lock_name;
  std::string earlier_lock_name;  ///< What the last Pillion here had, if that differs.
};

/// When something is taken, `up` and `sidecar` fail. A wrapped command must run all the same, so for it
/// `config` loses what cannot be had, with a warning.
Result<Claims> claim(config::Config& config);

}  // namespace pillion::app
