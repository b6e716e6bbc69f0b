#pragma once

#include <functional>
#include <memory>

#include "base/executor.hpp"
#include "os/loop.hpp"

namespace pillion::os {

/// A thread for calls that block, started by the first job. Jobs run in order; the caller bounds how
/// many wait. Nothing ever waits for the thread: destroying the Worker drops the waiting jobs and all
/// completions, and abandons a job in progress, so a job must own whatever it touches.
///
/// While no thread can be had, the jobs wait and it keeps trying. A job that throws, as for want of memory,
/// is run again after a pause.
class Worker final : public Executor {
 public:
  explicit Worker(Loop& loop);
  ~Worker() override;

  /// Takes the thread now, before a child can have used up the system's.
  void start();
  bool has_thread() const { return has_thread_; }

  void run(std::function<void()> job, std::function<void()> done) override;

 private:
  struct State;
  std::shared_ptr<State> state_;
  bool has_thread_ = false;
  Timer retry_;
};

}  // namespace pillion::os
