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
  /// For the start of a job, which is refused if the disk has not answered by then.
  static constexpr Duration patience_of_a_job = 6s;

  DiskCopy(Scheduler& scheduler, std::shared_ptr<state::Checkpoint> file);

  state::Sections recall() const;
  /// Passes over the sections that mean nothing without the shim's lines and ids.
  void save(const std::string& section, const std::string& text, state::Checkpoint::When when);

  const Result<>& outcome() const { return file_->outcome(); }
  /// Why the disk lacks some of what was saved. Empty if it has all.
  std::string why_unsaved() const;

  /// Takes the steps in order, each once the saves before it are over, and so perhaps before this returns.
  void after_saves(std::function<void()> step, Duration longest_wait = patience);
  void drop_steps() { waiting_.clear(); }

 private:
  void release();

  Scheduler& scheduler_;
  std::shared_ptr<state::Checkpoint> file_;
  std::vector<std::function<void()>> waiting_;
  Instant waiting_since_;
  Timer overdue_;
  Subscription on_saved_;
};

}  // namespace pillion::link
