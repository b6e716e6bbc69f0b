#include "http/timeout_list.hpp"

#include <doctest/doctest.h>

#include "support/fake_scheduler.hpp"

namespace pillion::http {
namespace {

struct Waiting final : TimeoutList::Member {
  void on_expired() override { ++expiries; }
  int expiries = 0;
};

TEST_CASE("each member of a waitlist expires at its own time, unless it has left") {
  test::FakeScheduler clock;
  TimeoutList list(clock, 10s);
  Waiting first;
  Waiting second;
  Waiting third;
  for (Waiting* member : {&first, &second, &third, &second}) {
    list.add(*member);
    clock.advance(1s);
  }
  first.leave();
  CHECK(list.oldest() == &second);
  clock.advance(7s);
  CHECK(second.expiries == 1);
  CHECK(third.expiries == 0);
  clock.advance(1s);
  CHECK(third.expiries == 1);
  CHECK(first.expiries == 0);
  CHECK(list.size() == 0);
  CHECK(clock.idle());
}

}  // namespace
}  // namespace pillion::http
