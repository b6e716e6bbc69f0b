#include "os/clock_watch.hpp"

#include <sys/timerfd.h>

#include <limits>

namespace pillion::os {

ClockWatch::ClockWatch(Loop& loop, std::function<void()> on_step)
    : loop_(loop), on_step_(std::move(on_step)), retry_(loop, [this] {
        listen();
        on_step_();
      }) {
  listen();
}

/// A step cancels this alarm, which would otherwise never ring.
void ClockWatch::listen() {
  watch_.reset();
  Fd alarm(::timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK));
  const itimerspec never{.it_interval = {}, .it_value = {std::numeric_limits<time_t>::max(), 0}};
  if (::timerfd_settime(alarm.get(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, nullptr) != 0)
    return retry_.after(1min);
  watch_.emplace(loop_, std::move(alarm), [this] { retry_.soon(); }).want_read(true);
}

}  // namespace pillion::os
