#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/executor.hpp"
#include "base/lifetime.hpp"
#include "logs/log.hpp"

namespace pillion::logs {

/// Makes the journalled lines that a destination is slow to take outlast a power cut. Lines that are taken in
/// time cost no sync. Call from the loop's thread.
class Syncer {
 public:
  /// How often it syncs while lines are overdue.
  static constexpr Duration period = 1s;

  /// A line is overdue once it has been owed for `patience`. The syncs are jobs on `thread`, which should not
  /// be the journal's, since one may take as long as the disk needs for a flood.
  Syncer(Store& store, Executor& thread, std::function<Duration()> patience);

  /// Some of its lines have been written.
  void watch(const Log& log);

  /// Syncs all that is written and owed, overdue or not. Calls `done` on a later turn, however that went.
  void finish(std::function<void()> done);

 private:
  struct Watch {
    LineNumber end = 0;  ///< The lines below it had been written by `since`.
    Instant since{};
    LineNumber synced = 0;
  };

  void sync(Duration patience);
  void on_synced(bool lacked_means);

  Store& store_;
  Executor& thread_;
  std::function<Duration()> patience_;
  std::map<std::string, Watch> watches_;
  bool is_syncing_ = false;
  std::function<void()> finished_;
  Timer next_;
  Lifetime lifetime_;
};

}  // namespace pillion::logs
