#pragma once

#include <deque>
#include <functional>

#include "base/executor.hpp"
#include "base/scheduler.hpp"

namespace pillion::test {

/// The disk's thread on a fake clock. Its jobs run in order, against real files.
class FakeDisk final : public Executor {
 public:
  explicit FakeDisk(Scheduler& scheduler) : timer_(scheduler, [this] { finish_first(); }) {}

  void run(std::function<void()> job, std::function<void()> done) override {
    waiting_.push_back({std::move(job), std::move(done)});
    if (!timer_.pending()) timer_.after(latency);
  }

  /// As when Pillion is killed: this many of the waiting jobs still run, and no `done` is called.
  void crash(std::size_t jobs_that_still_run) {
    std::deque<Entry> entries;
    entries.swap(waiting_);
    timer_.cancel();
    if (entries.size() > jobs_that_still_run) entries.resize(jobs_that_still_run);
    for (const Entry& entry : entries) entry.job();
  }

  /// How long each job takes. A change does not affect the job whose turn has come.
  Duration latency = 1ms;

 private:
  struct Entry {
    std::function<void()> job;
    std::function<void()> done;
  };

  void finish_first() {
    const Entry entry = std::move(waiting_.front());
    waiting_.pop_front();
    if (!waiting_.empty()) timer_.after(latency);
    entry.job();
    if (entry.done) entry.done();
  }

  std::deque<Entry> waiting_;
  Timer timer_;
};

}  // namespace pillion::test
