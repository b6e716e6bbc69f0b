#pragma once

#include <functional>
#include <list>
#include <memory>
#include <set>
#include <vector>

#include "base/lifetime.hpp"
#include "logs/store.hpp"
#include "logs/write_failures.hpp"

namespace pillion::logs {

/// Moves a Store's lines to the disk and back, with one write and one load under way at most, and decides
/// what a slow or failing disk may cost. Call from the loop's thread.
class Journal {
 public:
  Journal(Scheduler& scheduler, Executor& disk, Store& store);

  void want_write(Log& log);
  void want_load(std::weak_ptr<PendingLoad> load);
  void flush(std::function<void()> done);

  /// False while the Log has something to be written.
  bool let_go_of(Log& log);
  void remove_files(const std::string& name);

 private:
  /// Not by address, so that a simulation repeats exactly.
  struct ByName {
    bool operator()(const Log* left, const Log* right) const { return left->name() < right->name(); }
  };
  using Loads = std::vector<std::weak_ptr<PendingLoad>>;

  /// One job for the disk.
  struct Write {
    std::vector<Log*> logs;
    std::vector<SegmentWrite> changes;
    std::vector<SegmentWrite::Outcome> outcomes;
  };

  Instant due_time(const Log& log) const;
  void plan_by(Instant when);
  void schedule_write();
  void plan_write();
  bool is_backing_off(const Log& log) const;
  void make_room_on_disk();
  void submit_write();
  void on_written(Write& write);
  void finish_flushes();
  void update_gate();
  void on_too_slow();
  void submit_load();
  void on_loaded(const Loads& loads, std::vector<Result<SegmentRead::Outcome>> results);

  Scheduler& scheduler_;
  Executor& disk_;
  Store& store_;

  std::set<Log*, ByName> unwritten_;
  std::shared_ptr<Write> write_;  // From when it is planned until its outcome is noted.
  Instant plan_due_;
  Instant write_began_;
  std::list<std::function<void()>> after_next_write_;
  std::list<std::function<void()>> after_this_write_;

  WriteFailures failures_;
  bool too_slow_ = false;
  Complaint slowness_;

  Loads loads_;  // Each expires when it is finished or withdrawn.
  bool loading_ = false;

  Timer plan_;
  Timer submit_;
  Timer slow_write_;
  Timer load_;
  Lifetime lifetime_;  // The disk's Executor may outlive this.
};

}  // namespace pillion::logs
