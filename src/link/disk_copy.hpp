#pragma once

#include <memory>
#include <vector>

#include "base/scheduler.hpp"
#include "state/checkpoint.hpp"

namespace pillion::link {

/// The part of a process's Checkpoint that must outlast shim and sidecar together, as through a reboot of the
/// node. Call from the loop's thread.
class DiskCopy {
 public:
  /// A disk that hangs holds up a step for this long at most.
  static constexpr Duration patience = 2s;

  DiskCopy(Scheduler& scheduler, std::shared_ptr<state::Checkpoint> file);

  state::Sections recall() const;
  /// Passes over the sections that mean nothing without the shim's lines and ids.
  void save(const std::string& section, const std::string& text, state::Checkpoint::When when);

  const Result<>& outcome() const { return file_->outcome(); }

  /// Takes the steps in order, each once the saves before it are over, and so perhaps before this returns.
  void after_saves(std::function<void()> step);
  void drop_steps() { waiting_.clear(); }

 private:
  void release();

  std::shared_ptr<state::Checkpoint> file_;
  std::vector<std::function<void()>> waiting_;
  Timer overdue_;
  Subscription on_saved_;
};

}  // namespace pillion::link
