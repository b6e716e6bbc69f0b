#pragma once

#include <deque>
#include <memory>
#include <string>

#include "base/complaint.hpp"
#include "base/file.hpp"
#include "core/memo.hpp"
#include "os/worker.hpp"

namespace pillion::app {

/// Keeps every process's memo in one file of the state directory. Changes that come together share a write,
/// and a write that fails is tried again.
class MemoFile {
 public:
  /// A file that cannot be read is set aside, with a warning. So is one of another worker, whose runs Core
  /// would not know under this name; it is taken up again if that worker returns.
  MemoFile(os::Loop& loop, os::Worker& disk, std::string path, std::string worker, WriteGuard guard = {});

  /// The keeper must not outlive this.
  std::unique_ptr<core::MemoKeeper> keeper_for(std::string name);

  /// Writes what is not written yet. `done` is called later, however that went.
  void flush(std::function<void()> done);

  /// The file may be gone or stale: writes it again, if there is anything to keep.
  void rewrite();

 private:
  class Keeper;
  struct Memos;
  using Kept = std::function<void(const Result<>&)>;

  struct Waiter {
    std::uint64_t change;
    Instant deadline;
    Kept kept;
  };

  void keep(const std::string& name, std::string memo, Kept kept);
  void wait_for_write(Kept kept);
  void write();
  void on_written(std::uint64_t change, const Result<>& result);
  void answer(std::uint64_t upto, const Result<>& result);

  os::Loop& loop_;
  os::Worker& disk_;
  std::string path_;
  std::shared_ptr<Memos> memos_;
  std::uint64_t written_ = 0;
  unsigned failures_ = 0;
  Complaint failure_;
  std::deque<Waiter> waiters_;
  Timer lazy_;
  Timer stalled_;
};

}  // namespace pillion::app
