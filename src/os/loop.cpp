#include "os/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <random>

namespace pillion::os {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;

struct Loop::State {
  // Other threads only post, so descriptors need no locks.
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::executor_work_guard<Executor> keep_running{context.get_executor()};
  asio::steady_timer alarm{context};
  std::optional<Instant> alarm_set_for;
  bool wake_posted = false;
  std::minstd_rand random{static_cast<unsigned>(BootClock::now().time_since_epoch().count())};
};

Loop::Loop() : state_(std::make_unique<State>()) {}

Loop::~Loop() = default;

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

struct Watch::State : std::enable_shared_from_this<State> {
  using Descriptor = asio::posix::basic_stream_descriptor<Executor>;

  struct Direction {
    Descriptor::wait_type type;
    std::function<void()> action;
    bool wanted = false;
    bool waiting = false;
  };

  State(const Executor& executor, int fd, std::function<void()> on_readable,
        std::function<void()> on_writable)
      : descriptor(executor, fd),
        read{Descriptor::wait_read, std::move(on_readable)},
        write{Descriptor::wait_write, std::move(on_writable)} {}

  void wait(Direction& direction) {
    if (!direction.wanted || direction.waiting) return;
    direction.waiting = true;
    descriptor.async_wait(direction.type, [self = shared_from_this(), &direction](const auto&) {
      if (direction.wanted) direction.action();
      direction.waiting = false;
      self->wait(direction);
    });
  }

  Descriptor descriptor;
  Direction read;
  Direction write;
};

Watch::Watch(Loop& loop, Fd fd, std::function<void()> on_readable, std::function<void()> on_writable)
    : state_(std::make_shared<State>(loop.state_->context.get_executor(), fd.release(),
                                     std::move(on_readable), std::move(on_writable))) {}

Watch::~Watch() {
  state_->read.wanted = false;
  state_->write.wanted = false;
  // Asio leaves a closed descriptor in its epoll set while a child between clone and exec holds a copy.
  const Fd closing(state_->descriptor.release());
}

int Watch::fd() const { return state_->descriptor.native_handle(); }

void Watch::want_read(bool wanted) {
  state_->read.wanted = wanted;
  state_->wait(state_->read);
}

void Watch::want_write(bool wanted) {
  state_->write.wanted = wanted;
  state_->wait(state_->write);
}

}  // namespace pillion::os
