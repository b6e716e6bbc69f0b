#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "logs/store.hpp"

namespace pillion::logs {

/// Moves a Store's lines to the disk and back, with one write and one load under way at most, and decides
/// what a slow or failing disk may cost. Call from the loop's thread.
class Journal {
 public:
  Journal(Scheduler& scheduler, os::Worker& disk, Store& store);

  void want_write(Log& log);
  void want_load(Log& log);
  void flush(std::function<void()> done);

 private:
  using Need = Log::Spare::Need;

  void schedule_write();
  void plan_write();
  void submit_write();
  void on_written(const std::vector<Log*>& logs, const std::vector<Errand::Outcome>& outcomes);
  void regulate();
  void on_too_slow();
  void submit_load();
  void on_loaded(const std::vector<std::pair<Log*, Load>>& requests, std::vector<Result<Loaded>> results);

  Scheduler& scheduler_;
  os::Worker& disk_;
  Store& store_;

  std::set<Log*> unwritten_;
  std::vector<Log*> planned_logs_;
  std::vector<Errand> planned_;
  bool writing_ = false;
  Instant write_began_;
  std::vector<std::function<void()>> after_next_write_;
  std::vector<std::function<void()>> after_this_write_;

  std::optional<Error> failure_;  // Of the last write.
  bool too_slow_ = false;
  bool failure_told_ = false;
  bool slowness_told_ = false;

  std::set<Log*> unloaded_;
  bool loading_ = false;

  Timer plan_;
  Timer submit_;
  Timer patience_;
  Timer load_;
  std::shared_ptr<void> alive_ = std::make_shared<char>();  // The disk's Worker may outlive this.
};

}  // namespace pillion::logs
