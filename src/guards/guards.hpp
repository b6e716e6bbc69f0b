#pragma once

#include <map>
#include <memory>

#include "guards/failure_hook.hpp"
#include "guards/memory_guard.hpp"
#include "guards/timetable.hpp"
#include "supervise/table.hpp"

namespace pillion::guards {

/// Keeps a Timetable, a FailureHook and a MemoryGuard beside each Unit whose settings ask for one, and
/// nothing beside any other. Call from the loop's thread.
class Guards {
 public:
  struct Options {
    Executor& sampler;
    MemoryGuard::Measure measure;
    std::string folder{};  ///< The file's, or empty.
    /// Where a Unit's schedule is kept.
    std::function<state::Checkpoint&(supervise::Unit&)> checkpoint = &supervise::Unit::checkpoint;
    /// Called for each new Timetable. The owner then has to report each step of the clock.
    std::function<void()> on_schedule = [] {};
  };

  /// It takes over `Context::on_failure`.
  Guards(supervise::Context& context, const supervise::Table& table, Options options);

  /// For `Table::on_change`.
  void follow(supervise::Unit& unit);
  void clock_stepped();
  /// Calls `done` once no `on_failure` is under way, perhaps before this returns.
  void await_hooks(std::function<void()> done);
  /// For when there is no more time to wait.
  void say_unfinished() const;

 private:
  void follow_schedule(supervise::Unit& unit, bool is_wanted);
  bool must_yield(const supervise::Unit& unit) const;
  void report(const std::string& name, const supervise::Failure& failure);
  void tidy_hooks();

  supervise::Context& context_;
  const supervise::Table& table_;
  Options options_;
  std::map<const supervise::Unit*, Timetable> timetables_;
  std::map<const supervise::Unit*, MemoryGuard> memory_guards_;
  std::map<std::string, FailureHook> hooks_;  ///< From a process's first failure. A call may outlast it.
  std::function<void()> hooks_done_;
  Timer tidy_;
};

}  // namespace pillion::guards
