#include "http/shared_job.hpp"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <utility>

#include "base/shortage.hpp"

namespace pillion::http {

/// The pool's mutex guards all of it but `job`.
struct SharedJob::Task {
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

  std::shared_ptr<Task> join(SharedJob& waiter, Task wanted) {
    std::list<SharedJob*> entry{&waiter};
    const std::scoped_lock lock(mutex);
    auto task = std::ranges::find(tasks_, wanted.key, &Task::key);
    if (task == tasks_.end()) task = tasks_.insert(task, std::make_shared<Task>(std::move(wanted)));
    (*task)->waiters.splice((*task)->waiters.end(), entry);
    queued_.notify_one();
    return *task;
  }

  void leave(SharedJob& waiter, const std::shared_ptr<Task>& task) {
    const std::scoped_lock lock(mutex);
    task->waiters.remove(&waiter);
    if (task->waiters.empty() && !task->begun) tasks_.remove(task);
  }

  Result<> grow_if_needed() {
    const std::scoped_lock lock(mutex);
    if (threads_ == most_threads || std::cmp_greater_equal(threads_, tasks_.size())) return {};
    Result<> started = start_thread([this] { serve(); });
    if (started) ++threads_;
    return started;
  }

  std::mutex mutex;

 private:
  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      const auto next = std::ranges::find(tasks_, false, &Task::begun);
      if (next == tasks_.end()) {
        queued_.wait(lock);
        continue;
      }
      const std::shared_ptr<Task>& task = *next;
      task->begun = true;
      lock.unlock();
      Result<> result = attempt(task->job);
      lock.lock();
      task->result = std::move(result);
      // Under the lock, because a waiter's loop may be gone once the waiter is.
      for (SharedJob* waiter : task->waiters) wake(*waiter);
      tasks_.erase(next);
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
  std::list<std::shared_ptr<Task>> tasks_;  ///< Those that have not ended, oldest first.
  int threads_ = 0;
};

SharedJob::SharedJob(os::Loop& loop, std::string key, std::function<Result<>()> job,
                     std::function<void(Result<>)> done)
    : loop_(loop), done_(std::move(done)), retry_(loop, [this] { find_thread(); }) {
  retry_.soon();
  task_ = Pool::instance().join(*this, {std::move(key), std::move(job)});
}

SharedJob::~SharedJob() { Pool::instance().leave(*this, task_); }

void SharedJob::find_thread() {
  if (has_begun()) return;
  retry_.after(100ms);
  if (const Result<> grown = Pool::instance().grow_if_needed(); !grown) say_shortage(grown.error());
}

bool SharedJob::has_begun() const {
  const std::scoped_lock lock(Pool::instance().mutex);
  return task_->begun;
}

bool SharedJob::has_ended() const {
  const std::scoped_lock lock(Pool::instance().mutex);
  return task_->result.has_value();
}

void SharedJob::look_again() {
  std::unique_lock lock(Pool::instance().mutex);
  if (!task_->result || !done_) return;
  Result<> result = *task_->result;
  lock.unlock();
  std::exchange(done_, nullptr)(std::move(result));
}

}  // namespace pillion::http
