#pragma once

#include <functional>
#include <memory>

#include "os/loop.hpp"

namespace pillion::os {

/// A thread for calls that block, started by the first job. Jobs run in order; the caller bounds how
/// many wait. Nothing ever waits for the thread: destroying the Worker drops the waiting jobs and all
/// completions, and abandons a job in progress, so a job must own whatever it touches.
class Worker {
 public:
  explicit Worker(Loop& loop);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Runs `job` on the thread, then `done` on the loop.
  void run(std::function<void()> job, std::function<void()> done = {});

  /// Runs `job` on the thread, then `done` on the loop with its result.
  template <typename Job, typename Done>
  void ask(Job job, Done done) {
    auto answer = std::make_shared<std::optional<std::invoke_result_t<Job>>>();
    run([answer, job = std::move(job)]() mutable { answer->emplace(job()); },
        [answer, done = std::move(done)]() mutable { done(std::move(**answer)); });
  }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace pillion::os
