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
  /// A disk that hangs holds up a message for this long.
  static constexpr Duration patience = 2s;

  /// `deliver` is given each message that `send` is, in order.
  DiskCopy(Scheduler& scheduler, std::shared_ptr<state::Checkpoint> file,
           std::function<void(const std::string&)> deliver);

  state::Sections recall() const;
  /// Passes over the sections that mean nothing without the shim's lines and ids.
  void save(const std::string& section, const std::string& text, state::Checkpoint::When when);

  /// A message waits for the saves before it, so the shim starts no job and confirms nothing that the disk
  /// lacks.
  void send(std::string message);
  void drop_unsent() { waiting_.clear(); }

 private:
  void release();

  std::shared_ptr<state::Checkpoint> file_;
  std::function<void(const std::string&)> deliver_;
  std::vector<std::string> waiting_;
  Timer overdue_;
  Subscription on_saved_;
};

}  // namespace pillion::link
