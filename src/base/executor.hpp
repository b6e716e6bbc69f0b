#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

namespace pillion {

/// Runs jobs that block, one after another, away from the loop. `os::Worker` is one; simulations have one on
/// the fake clock. A job must own whatever it touches, and its `done` is dropped with the Executor.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Runs `job`, and later `done`, which may be empty, on the loop.
  virtual void run(std::function<void()> job, std::function<void()> done) = 0;

  /// Runs `job`, and later `done` on the loop with its result.
  template <typename Job, typename Done>
  void ask(Job job, Done done) {
    auto answer = std::make_shared<std::optional<std::invoke_result_t<Job>>>();
    run([answer, job = std::move(job)]() mutable { answer->emplace(job()); },
        [answer, done = std::move(done)]() mutable { done(std::move(**answer)); });
  }
};

}  // namespace pillion
