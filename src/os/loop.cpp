#include "os/loop.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <random>
#include <span>
#include <system_error>

namespace pillion::os {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;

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

/// Asio's own waits are one-shot, at a system call each, and cannot ask for a hang-up alone. So the Watches
/// share one level-triggered epoll set, and Asio waits for that.
struct Loop::State {
  State() { await_watches(); }

  void await_watches();
  std::size_t run_ready_watches();
  void run_actions(const epoll_event& event);
  void update(Watch::State& watch) const;

  Fd watches{::epoll_create1(EPOLL_CLOEXEC)};
  std::span<epoll_event> batch;  ///< Being run. A Watch that is destroyed strikes itself out.
  Watch::State* running = nullptr;
  std::unique_ptr<Watch::State> destroyed_while_running;

  // Other threads only post, so descriptors need no locks.
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::posix::basic_stream_descriptor<Executor> any_ready{context.get_executor(), watches.get()};
  asio::steady_timer alarm{context};
  std::optional<Instant> alarm_set_for;
  bool wake_posted = false;
  std::minstd_rand random{static_cast<unsigned>(BootClock::now().time_since_epoch().count())};
};

void Loop::State::await_watches() {
  any_ready.async_wait(asio::posix::descriptor_base::wait_read, [this](const boost::system::error_code&) {
    // Under load more is ready by the end of a batch; timers still get their turn.
    constexpr int rounds = 4;
    for (int round = 0; round < rounds; ++round) {
      if (run_ready_watches() <= 1) break;
    }
    await_watches();
  });
}

std::size_t Loop::State::run_ready_watches() {
  std::array<epoll_event, 128> events;
  const int count = std::max(0, ::epoll_wait(watches.get(), events.data(), events.size(), 0));
  batch = std::span(events).first(count);
  for (const epoll_event& event : batch) {
    if (context.stopped()) break;
    run_actions(event);
  }
  batch = {};
  return count;
}

void Loop::State::run_actions(const epoll_event& event) {
  running = static_cast<Watch::State*>(event.data.ptr);
  const auto due = [&](std::uint32_t wanted) {
    return wanted != 0 && (event.events & (wanted | EPOLLERR | EPOLLHUP)) != 0;
  };
  if (running == nullptr) return;
  if (due(running->interest() & ~EPOLLOUT)) running->on_readable();
  if (due(running->interest() & EPOLLOUT)) running->on_writable();
  running = nullptr;
  destroyed_while_running.reset();
}

void Loop::State::update(Watch::State& watch) const {
  epoll_event event{.events = watch.interest(), .data = {.ptr = &watch}};
  if (event.events == watch.registered) return;
  // With no interest it leaves the set, which would go on reporting a hang-up.
  int operation = watch.registered == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  if (event.events == 0) operation = EPOLL_CTL_DEL;
  while (::epoll_ctl(watches.get(), operation, watch.polled(), &event) != 0) {
    if (errno != EPERM || watch.stand_in)
      throw std::system_error(errno, std::generic_category(), "epoll_ctl");
    watch.stand_in.reset(::eventfd(1, EFD_CLOEXEC));
  }
  watch.registered = event.events;
}

Loop::Loop() : state_(std::make_unique<State>()) {}

Loop::~Loop() { state_->any_ready.release(); }

void Loop::run() {
  state_->context.restart();
  state_->context.run();
}

void Loop::stop() { state_->context.stop(); }

void Loop::post(std::function<void()> task) { asio::post(state_->context, std::move(task)); }

double Loop::chance() { return std::uniform_real_distribution<double>()(state_->random); }

void Loop::wake_by(Instant when) {
  if (state_->wake_posted || (state_->alarm_set_for && *state_->alarm_set_for <= when)) return;
  const Duration delay = when - now();
  if (delay <= Duration::zero()) {
    state_->wake_posted = true;
    asio::post(state_->context, [this] {
      state_->wake_posted = false;
      on_wake();
    });
    return;
  }
  state_->alarm_set_for = when;
  state_->alarm.expires_after(delay);
  state_->alarm.async_wait([this](const boost::system::error_code& cancelled) {
    if (cancelled) return;
    state_->alarm_set_for.reset();
    on_wake();
  });
}

void Loop::on_wake() {
  fire_due();
  if (const auto next = next_due()) wake_by(*next);
}

Watch::Watch(Loop& loop, Fd fd, std::function<void()> on_readable, std::function<void()> on_writable)
    : state_(new State{*loop.state_, std::move(fd), std::move(on_readable), std::move(on_writable)}) {}

Watch::~Watch() {
  Loop::State& loop = state_->loop;
  state_->reading = state_->writing = false;
  state_->ending = 0;
  // Closing alone would leave it in the set while a child between clone and exec holds a copy.
  if (state_->registered != 0) ::epoll_ctl(loop.watches.get(), EPOLL_CTL_DEL, state_->polled(), nullptr);
  state_->fd.reset();
  for (epoll_event& event : loop.batch) {
    if (event.data.ptr == state_.get()) event.data.ptr = nullptr;
  }
  if (loop.running == state_.get()) loop.destroyed_while_running = std::move(state_);
}

int Watch::fd() const { return state_->fd.get(); }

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
