#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/scheduler.hpp"
#include "supervise/launcher.hpp"

namespace pillion::test {

/// A pretend program. It stays in its launcher's `children` after its death.
class FakeChild {
 public:
  FakeChild(Scheduler& scheduler, os::Pid id, supervise::Child::Events events)
      : pid(id), events_(std::move(events)), exit_(scheduler, [this] { die(); }), gone_(scheduler, [this] {
          alive = false;
          std::function{events_.gone}();
        }) {}

  /// Ends the program after `delay`, unless its end is already set.
  void exit(int code, Duration delay = {}) { end({code, 0}, delay); }
  void finish_loading() {
    loading = false;
    events_.loaded({});
  }
  void notify_ready() const { events_.notified(); }

  os::Pid pid;
  config::Process spec;
  supervise::Instance instance;
  logs::Output* output = nullptr;

  std::optional<Duration> stop_delay = Duration::zero();  ///< Nothing: it ignores the stop signal.
  Duration linger{};                                      ///< How long its tree outlives it.
  bool unkillable = false;
  bool loading = false;
  Result<> port_check;

  bool running = true;  ///< The program itself.
  bool alive = true;    ///< Anything of its tree.
  std::vector<int> signals;

 private:
  friend class FakeLauncher;

  void end(os::ExitStatus status, Duration delay) {
    if (!running || exit_.pending()) return;
    status_ = status;
    exit_.after(delay);
  }

  void die() {
    running = false;
    gone_.after(linger);
    std::function{events_.exited}(status_);
  }

  supervise::Child::Events events_;
  os::ExitStatus status_;
  Timer exit_;
  Timer gone_;
};

/// Launches FakeChildren, and answers probes and hooks, on the scheduler's time.
class FakeLauncher final : public supervise::Launcher {
 public:
  struct Answer {
    Result<> result{};
    Duration delay{};  ///< Past the call's timeout, the call fails at the timeout.
  };

  explicit FakeLauncher(Scheduler& scheduler) : scheduler_(scheduler) {}

  std::vector<std::shared_ptr<FakeChild>> children;
  std::optional<Error> spawn_error;
  std::function<void(FakeChild&)> on_launch;
  /// Without it, every call succeeds at once.
  std::function<Answer(const config::Action&, const supervise::Instance&)> on_call;

  FakeChild& last() const { return *children.back(); }
  std::size_t alive() const {
    std::size_t count = 0;
    for (const auto& child : children) count += child->alive ? 1 : 0;
    return count;
  }

  Result<std::unique_ptr<supervise::Child>> launch(const config::Process& spec,
                                                   const supervise::Instance& instance, logs::Output& output,
                                                   supervise::Child::Events events) override {
    if (spawn_error) return std::unexpected(*spawn_error);
    const auto pid = static_cast<os::Pid>(100 + children.size());
    const auto child = children.emplace_back(std::make_shared<FakeChild>(scheduler_, pid, std::move(events)));
    child->spec = spec;
    child->instance = instance;
    child->output = &output;
    if (on_launch) on_launch(*child);
    return std::make_unique<Handle>(child);
  }

  std::unique_ptr<supervise::Call> call(const config::Action& action, const config::Process& /*spec*/,
                                        const supervise::Instance& instance, Duration timeout,
                                        std::function<void(Result<>)> done) override {
    Answer answer = on_call ? on_call(action, instance) : Answer{};
    if (answer.delay > timeout) answer = {fail("timed out"), timeout};
    auto call =
        std::make_unique<Pending>(scheduler_, [answer, done = std::move(done)] { done(answer.result); });
    call->timer.after(answer.delay);
    return call;
  }

  bool has_room_for_a_program() override { return true; }
  Result<supervise::FreePort> free_port() override { return supervise::FreePort{++port_}; }

 private:
  struct Pending final : supervise::Call {
    Pending(Scheduler& scheduler, std::function<void()> action) : timer(scheduler, std::move(action)) {}
    Timer timer;
  };

  class Handle final : public supervise::Child {
   public:
    explicit Handle(std::shared_ptr<FakeChild> child) : child_(std::move(child)) {}
    ~Handle() override {
      child_->exit_.cancel();
      child_->gone_.cancel();
      child_->running = child_->alive = false;
    }

    os::Pid pid() const override { return child_->pid; }
    bool is_loading() const override { return child_->loading; }
    Result<> check_port(const HostPort& /*where*/) override { return child_->port_check; }
    std::vector<os::Pid> members() override { return {child_->pid}; }
    void relabel(std::string_view label) override { child_->instance.label = label; }
    void signal(int number) override {
      if (child_->running) child_->signals.push_back(number);
    }
    void terminate(int number) override {
      signal(number);
      if (child_->stop_delay) child_->end(os::ExitStatus::killed_by(number), *child_->stop_delay);
    }
    void kill() override {
      signal(SIGKILL);
      if (child_->unkillable) return;
      child_->linger = {};
      if (child_->gone_.pending()) child_->gone_.soon();
      child_->exit_.cancel();
      child_->end(os::ExitStatus::killed_by(SIGKILL), {});
    }

   private:
    std::shared_ptr<FakeChild> child_;
  };

  Scheduler& scheduler_;
  std::uint16_t port_ = 20000;
};

}  // namespace pillion::test
