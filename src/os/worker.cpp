#include "os/worker.hpp"

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "base/shortage.hpp"

namespace pillion::os {
namespace {

constexpr Duration retry_pause = 100ms;

}  // namespace

struct Worker::State : std::enable_shared_from_this<State> {
  explicit State(Loop& owner) : loop(owner) {}

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return abandoned || !jobs.empty(); });
      if (abandoned) return;
      lock.unlock();
      try {
        run_first_job();
      } catch (const std::exception&) {
        std::this_thread::sleep_for(retry_pause);
      }
      lock.lock();
    }
  }

  /// If it throws, the next call goes on from the step that did.
  void run_first_job() {
    std::unique_lock lock(mutex);
    std::function<void()>& job = jobs.front();
    lock.unlock();
    if (job) job();
    job = nullptr;
    lock.lock();
    // Under the lock, because the loop may be gone once the Worker is.
    if (!abandoned) loop.post([self = shared_from_this()] { self->complete(); });
    jobs.pop_front();
  }

  void complete() {
    if (completions.empty()) return;
    const auto done = std::move(completions.front());
    completions.pop_front();
    if (done) done();
  }

  Loop& loop;
  std::list<std::function<void()>> completions;  // The loop's thread alone touches this.

  std::mutex mutex;
  std::condition_variable changed;
  std::list<std::function<void()>> jobs;
  bool abandoned = false;
};

Worker::Worker(Loop& loop) : state_(std::make_shared<State>(loop)), retry_(loop, [this] { start(); }) {}

Worker::~Worker() {
  state_->completions.clear();
  const std::scoped_lock lock(state_->mutex);
  state_->abandoned = true;
  state_->changed.notify_one();
}

void Worker::start() {
  if (has_thread_ || retry_.pending()) return;
  const Result<> started = start_thread([state = state_] { state->serve(); });
  has_thread_ = started.has_value();
  if (has_thread_) return;
  retry_.after(retry_pause);
  say_shortage(started.error());  // Last, since the console's Worker may be this one.
}

void Worker::run(std::function<void()> job, std::function<void()> done) {
  // Both are made before either is queued, so that a failed allocation cannot part them.
  std::list<std::function<void()>> jobs;
  jobs.push_back(std::move(job));
  state_->completions.push_back(std::move(done));
  {
    const std::scoped_lock lock(state_->mutex);
    state_->jobs.splice(state_->jobs.end(), jobs);
  }
  state_->changed.notify_one();
  start();
}

}  // namespace pillion::os
