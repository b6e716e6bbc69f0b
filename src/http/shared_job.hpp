#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/lifetime.hpp"
#include "base/result.hpp"
#include "os/loop.hpp"

namespace pillion::http {

/// Waits on the loop for a job that can block for long, such as a look-up in DNS. All who ask for the same
/// `key` meanwhile share one run of it, and all jobs share a few threads, which are kept once started.
/// A job that has begun runs to its end even if nobody waits any more, so it must own what it touches.
class SharedJob {
 public:
  static constexpr int most_threads = 8;

  /// `done` is called later, and may destroy this. While no thread can be had, it keeps trying.
  SharedJob(os::Loop& loop, std::string key, std::function<Result<>()> job,
            std::function<void(Result<>)> done);
  ~SharedJob();

  /// False while the job waits for a thread.
  bool has_begun() const;
  bool has_ended() const;

  /// Calls `done` now if the job has ended, without waiting for the loop's next turn.
  void look_again();

 private:
  struct Task;
  class Pool;

  void find_thread();

  os::Loop& loop_;
  std::function<void(Result<>)> done_;
  Lifetime lifetime_;
  std::shared_ptr<Task> task_;
  Timer retry_;
};

}  // namespace pillion::http
