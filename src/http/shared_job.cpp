#include "http/shared_job.hpp"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <utility>

#include "base/shortage.hpp"

namespace pillion::http {

/// The pool's mutex guards all of it but `job`.
struct SharedJob::Run {
  std::string key;
  std::function<Result<>()> job;
  std::list<SharedJob*> waiters{};
  bool begun = false;
  std::optional<Result<>> result{};
};

class SharedJob::Pool {
 public:
  /// Never destroyed, since nothing waits for its threads.
  static Pool& instance() {
    static Pool& pool = *new Pool;
    return pool;
  }

  std::shared_ptr<Run> join(SharedJob& waiter, Run wanted) {
    std::list<SharedJob*> entry{&waiter};
    const std::scoped_lock lock(mutex);
    auto run = std::ranges::find(runs_, wanted.key, &Run::key);
    if (run == runs_.end()) run = runs_.insert(run, std::make_shared<Run>(std::move(wanted)));
    (*run)->waiters.splice((*run)->waiters.end(), entry);
    queued_.notify_one();
    return *run;
  }

  void leave(SharedJob& waiter, const std::shared_ptr<Run>& run) {
    const std::scoped_lock lock(mutex);
    run->waiters.remove(&waiter);
    if (run->waiters.empty() && !run->begun) runs_.remove(run);
  }

  Result<> grow_if_needed() {
    const std::scoped_lock lock(mutex);
    if (threads_ == most_threads || std::cmp_greater_equal(threads_, runs_.size())) return {};
    Result<> started = start_thread([this] { serve(); });
    if (started) ++threads_;
    return started;
  }

  std::mutex mutex;

 private:
  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      const auto next = std::ranges::find(runs_, false, &Run::begun);
      if (next == runs_.end()) {
        queued_.wait(lock);
        continue;
      }
      const std::shared_ptr<Run>& run = *next;
      run->begun = true;
      lock.unlock();
      Result<> result = attempt(run->job);
      lock.lock();
      run->result = std::move(result);
      // Under the lock, because a waiter's loop may be gone once the waiter is.
      for (SharedJob* waiter : run->waiters) wake(*waiter);
      runs_.erase(next);
    }
  }

  static Result<> attempt(const std::function<Result<>()>& job) {
    try {
      return job();
    } catch (const std::bad_alloc&) {
      return std::unexpected(Error{"out of memory", ENOMEM});
    }
  }

  static void wake(SharedJob& waiter) {
    try {
      waiter.loop_.post(waiter.lifetime_.guard([&waiter] { waiter.look_again(); }));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it looks again at its deadline.
    }
  }

  std::condition_variable queued_;
  std::list<std::shared_ptr<Run>> runs_;  ///< Those that have not ended, oldest first.
  int threads_ = 0;
};

SharedJob::SharedJob(os::Loop& loop, std::string key, std::function<Result<>()> job,
                     std::function<void(Result<>)> done)
    : loop_(loop), done_(std::move(done)), retry_(loop, [this] { find_thread(); }) {
  retry_.soon();
  run_ = Pool::instance().join(*this, {std::move(key), std::move(job)});
}

SharedJob::~SharedJob() { Pool::instance().leave(*this, run_); }

void SharedJob::find_thread() {
  if (has_begun()) return;
  retry_.after(100ms);
  if (const Result<> grown = Pool::instance().grow_if_needed(); !grown) say_shortage(grown.error());
}

bool SharedJob::has_begun() const {
  const std::scoped_lock lock(Pool::instance().mutex);
  return run_->begun;
}

bool SharedJob::has_ended() const {
  const std::scoped_lock lock(Pool::instance().mutex);
  return run_->result.has_value();
}

void SharedJob::look_again() {
  std::unique_lock lock(Pool::instance().mutex);
  if (!run_->result || !done_) return;
  Result<> result = *run_->result;
  lock.unlock();
  std::exchange(done_, nullptr)(std::move(result));
}

}  // namespace pillion::http
