#include "os/loop.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <array>
#include <list>
#include <mutex>
#include <random>
#include <set>
#include <span>
#include <system_error>

#include "base/shortage.hpp"

namespace pillion::os {
namespace {

Fd opened(int fd) {
  if (fd < 0) throw std::system_error(errno, std::generic_category(), "cannot make an event loop");
  return Fd(fd);
}

}  // namespace

struct Watch::State {
  std::uint32_t interest() const { return (reading ? EPOLLIN : 0U) | (writing ? EPOLLOUT : 0U) | ending; }
  int polled() const { return stand_in ? stand_in.get() : fd.get(); }

  Loop::State& loop;
  Fd fd;
  std::function<void()> on_readable;
  std::function<void()> on_writable;
  Fd stand_in{};  ///< Always ready, for a file that epoll refuses because it always is.
  std::uint32_t registered = 0;
  std::uint32_t ending = 0;
  bool reading = false;
  bool writing = false;
};

struct Loop::State {
  explicit State(Loop& loop);

  void set_alarm(Instant when);
  void run_ready_watches(int timeout_ms);
  void run_actions(const epoll_event& event);
  void run_posted();
  void update(Watch::State& watch);

  Fd watches = opened(::epoll_create1(EPOLL_CLOEXEC));
  Fd alarm = opened(::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC));  ///< On the deadlines' own clock.
  Fd bell = opened(::eventfd(0, EFD_CLOEXEC));                       ///< Rung by `post`.
  std::optional<Instant> alarm_set_for;
  bool stopped = false;

  std::span<epoll_event> batch;  ///< Being run. A Watch that is destroyed strikes itself out.
  Watch::State* running = nullptr;
  std::unique_ptr<Watch::State> destroyed_while_running;
  std::set<Watch::State*> refused;  ///< The kernel had no room for these.
  Timer retry_refused;

  std::mutex mutex;  ///< For `posted`.
  std::list<std::function<void()>> posted;
  std::list<std::function<void()>> taken;  ///< From `posted`, and not yet run.
  std::minstd_rand random{static_cast<unsigned>(BootClock::now().time_since_epoch().count())};
};

Loop::State::State(Loop& loop)
    : retry_refused(loop, [this] {
        for (Watch::State* watch : std::exchange(refused, {})) update(*watch);
      }) {
  // These two only wake the loop. Edge-triggered, they need no read.
  for (const int fd : {alarm.get(), bell.get()}) {
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
    if (::epoll_ctl(watches.get(), EPOLL_CTL_ADD, fd, &event) != 0) opened(-1);
  }
}

/// An alarm that is set too early is left alone: most timers are put off again before they are due.
void Loop::State::set_alarm(Instant when) {
  if (alarm_set_for && *alarm_set_for <= when) return;
  alarm_set_for = when;
  const Duration time = when.time_since_epoch();
  const itimerspec setting{.it_interval = {}, .it_value = {time / 1s, (time % 1s).count()}};
  ::timerfd_settime(alarm.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

void Loop::State::run_ready_watches(int timeout_ms) {
  std::array<epoll_event, 128> events;
  const int count = std::max(0, ::epoll_wait(watches.get(), events.data(), events.size(), timeout_ms));
  batch = std::span(events).first(count);
  for (const epoll_event& event : batch) {
    if (stopped) break;
    contain([&] { run_actions(event); });
    running = nullptr;
    destroyed_while_running.reset();
  }
  batch = {};
}

void Loop::State::run_actions(const epoll_event& event) {
  running = static_cast<Watch::State*>(event.data.ptr);
  const auto due = [&](std::uint32_t wanted) {
    return wanted != 0 && (event.events & (wanted | EPOLLERR | EPOLLHUP)) != 0;
  };
  if (running == nullptr) return;
  if (due(running->interest() & ~EPOLLOUT)) running->on_readable();
  if (due(running->interest() & EPOLLOUT)) running->on_writable();
}

void Loop::State::run_posted() {
  {
    const std::scoped_lock lock(mutex);
    taken.splice(taken.end(), posted);
  }
  for (; !taken.empty() && !stopped; taken.pop_front()) contain(taken.front());
}

void Loop::State::update(Watch::State& watch) {
  epoll_event event{.events = watch.interest(), .data = {.ptr = &watch}};
  if (event.events == watch.registered) return;
  // With no interest it leaves the set, which would go on reporting a hang-up.
  int operation = watch.registered == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  if (event.events == 0) operation = EPOLL_CTL_DEL;
  while (::epoll_ctl(watches.get(), operation, watch.polled(), &event) != 0) {
    if (errno == EPERM && !watch.stand_in) watch.stand_in.reset(::eventfd(1, EFD_CLOEXEC));
    if (errno == EPERM && watch.stand_in) continue;
    const Error error = fail_errno("cannot watch a descriptor").error();
    refused.insert(&watch);
    if (!retry_refused.pending()) retry_refused.after(20ms);
    return say_shortage(error);
  }
  watch.registered = event.events;
}

Loop::Loop() : state_(std::make_unique<State>(*this)) {}

Loop::~Loop() = default;

void Loop::run() {
  State& state = *state_;
  for (state.stopped = false; true;) {
    state.run_posted();
    if (!state.stopped) contain([this] { fire_due(); });
    if (state.stopped) return;

    const std::optional<Instant> next = next_due();
    const Instant time = now();
    if (state.alarm_set_for <= time) state.alarm_set_for.reset();
    const bool is_due = next && *next <= time;
    if (next && !is_due) state.set_alarm(*next);
    state.run_ready_watches(is_due ? 0 : -1);
  }
}

void Loop::stop() { state_->stopped = true; }

void Loop::post(std::function<void()> task) {
  const std::scoped_lock lock(state_->mutex);
  state_->posted.push_back(std::move(task));
  if (state_->posted.size() == 1) ::eventfd_write(state_->bell.get(), 1);
}

double Loop::chance() { return std::uniform_real_distribution<double>()(state_->random); }

Watch::Watch(Loop& loop, Fd fd, std::function<void()> on_readable, std::function<void()> on_writable)
    : state_(new State{*loop.state_, std::move(fd), std::move(on_readable), std::move(on_writable)}) {}

Watch::~Watch() {
  Loop::State& loop = state_->loop;
  state_->reading = state_->writing = false;
  state_->ending = 0;
  // Closing alone would leave it in the set while a child between clone and exec holds a copy.
  if (state_->registered != 0) ::epoll_ctl(loop.watches.get(), EPOLL_CTL_DEL, state_->polled(), nullptr);
  state_->fd.reset();
  loop.refused.erase(state_.get());
  for (epoll_event& event : loop.batch) {
    if (event.data.ptr == state_.get()) event.data.ptr = nullptr;
  }
  if (loop.running == state_.get()) loop.destroyed_while_running = std::move(state_);
}

int Watch::fd() const { return state_->fd.get(); }

Fd Watch::release() {
  want_read(false);
  want_write(false);
  return std::move(state_->fd);
}

void Watch::want_read(bool wanted) {
  state_->reading = wanted;
  state_->ending = 0;
  state_->loop.update(*state_);
}

void Watch::want_only(Ending ending) {
  state_->reading = false;
  state_->ending = ending == Ending::hang_up ? EPOLLRDHUP : EPOLLERR;
  state_->loop.update(*state_);
}

void Watch::want_write(bool wanted) {
  state_->writing = wanted;
  state_->loop.update(*state_);
}

}  // namespace pillion::os
