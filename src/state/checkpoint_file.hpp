#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "base/complaint.hpp"
#include "base/executor.hpp"
#include "base/file.hpp"
#include "base/scheduler.hpp"
#include "state/checkpoint.hpp"

namespace pillion::state {

/// Keeps the Checkpoint of every process in the state directory, as snapshot.hpp describes. Saves that come
/// together share a write, which costs what they changed. One that fails is tried again.
/// Call from the loop's thread.
class CheckpointFile {
 public:
  /// Blocks while it loads the file. `worker` is the name in Core, or empty without Core.
  CheckpointFile(Scheduler& scheduler, Executor& disk, std::string path, const std::string& worker,
                 WriteGuard guard = {});

  /// Of the processes that have something saved.
  std::vector<std::string> names() const;

  /// A name has one Checkpoint at a time, which must not outlive this.
  std::shared_ptr<Checkpoint> open(const std::string& name);

  /// Writes what is not written yet. `done` is called however that went, perhaps before this returns.
  void flush(std::function<void()> done);

  /// Writes the files again if they are gone or may be stale, and there is anything to keep.
  void restore(bool may_be_stale);

 private:
  struct Writer;
  using Written = std::function<void(const Result<>&)>;
  struct Waiter {
    std::uint64_t save;
    Instant deadline;
    Written written;
  };

  void wait_for_write(Written written);
  void write();
  void on_written(std::uint64_t save, const Result<>& result);
  void answer(std::uint64_t upto, const Result<>& result);

  Scheduler& scheduler_;
  Executor& disk_;
  std::shared_ptr<Writer> writer_;
  unsigned failures_ = 0;
  Complaint failure_;
  std::deque<Waiter> waiters_;
  Timer later_;
  Timer stalled_;
};

}  // namespace pillion::state
