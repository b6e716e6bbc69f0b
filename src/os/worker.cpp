#include "os/worker.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace pillion::os {

struct Worker::State : std::enable_shared_from_this<State> {
  explicit State(Loop& owner) : loop(owner) {}

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return abandoned || !jobs.empty(); });
      if (abandoned) return;
      auto job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
      // Under the lock, because the loop may be gone once the Worker is.
      if (!abandoned) loop.post([self = shared_from_this()] { self->complete(); });
    }
  }

  void complete() {
    if (completions.empty()) return;
    const auto done = std::move(completions.front());
    completions.pop_front();
    if (done) done();
  }

  Loop& loop;
  std::deque<std::function<void()>> completions;  // The loop's thread alone touches these two.
  bool started = false;

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;
  bool abandoned = false;
};

Worker::Worker(Loop& loop) : state_(std::make_shared<State>(loop)) {}

Worker::~Worker() {
  state_->completions.clear();
  const std::scoped_lock lock(state_->mutex);
  state_->abandoned = true;
  state_->changed.notify_one();
}

void Worker::run(std::function<void()> job, std::function<void()> done) {
  state_->completions.push_back(std::move(done));
  {
    const std::scoped_lock lock(state_->mutex);
    state_->jobs.push_back(std::move(job));
  }
  state_->changed.notify_one();
  if (!std::exchange(state_->started, true)) std::thread([state = state_] { state->serve(); }).detach();
}

}  // namespace pillion::os
