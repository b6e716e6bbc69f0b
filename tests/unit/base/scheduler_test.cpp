#include <doctest/doctest.h>

#include <memory>

#include "support/fake_scheduler.hpp"

namespace pillion {

TEST_CASE("timers fire in order of time, and never after they are withdrawn") {
  test::FakeScheduler clock;
  std::string fired;
  Timer moved(clock, [&] { fired += 'm'; });
  Timer cancelled(clock, [&] { fired += 'c'; });
  auto destroyed = std::make_unique<Timer>(clock, [&] { fired += 'd'; });
  Timer first(clock, [&] {
    fired += 'f';
    destroyed.reset();
  });
  moved.after(1s);
  first.after(2s);
  destroyed->after(2s);
  cancelled.after(2s);
  moved.after(3s);
  cancelled.cancel();
  clock.advance(1min);
  CHECK(fired == "fm");
  CHECK(clock.idle());
}

TEST_CASE("an action may destroy its own timer") {
  test::FakeScheduler clock;
  std::string seen;
  std::unique_ptr<Timer> timer;
  timer = std::make_unique<Timer>(clock, [&, text = std::string(100, 'x')] {
    timer.reset();
    seen = text;
  });
  timer->soon();
  clock.settle();
  CHECK(seen.size() == 100);
}

}  // namespace pillion
