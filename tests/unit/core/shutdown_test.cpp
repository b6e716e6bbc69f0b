#include "unit/core/fixture.hpp"

namespace pillion::test {
namespace {

CORE_TEST("from the first moment of a shutdown no start is carried out or acked, but a stop is") {
  const Slot& task = job();
  const Slot& web = server(Start::now);
  const Slot& other = server(Start::now, "other");
  boot_and_pass();
  freeze();
  press_stop(other);
  start_from_core(task);
  start_from_core(web);
  CHECK(task.launcher.children.empty());
  CHECK_FALSE(acked(task));
  CHECK_FALSE(acked(web));
  CHECK(other.state() == State::idle);
}

CORE_TEST("a start that a shutdown overtakes while its checkpoint is written is left for the next Pillion") {
  has_state_dir = true;
  const Slot& task = job();
  boot_and_pass();
  task.journal->latency = 1s;
  press_start(task);
  next_beat();
  freeze();
  clock.advance(2s);
  shut_down();
  CHECK(task.launcher.children.empty());
  boot();
  pass();
  CHECK(task.launcher.children.size() == 1);
}

CORE_TEST("when the command ends by itself, beats go on while lines remain") {
  const Slot& task = job();
  const auto run = start_from_core(task);
  print(task, 12'000);
  const Instant began = clock.now();
  shut_down(true);
  CHECK(stored(run).size() == 12'001);
  CHECK(clock.now() - began < 500ms);
  CHECK(log.lines().empty());
}

CORE_TEST("but for 10 s at most, and what is left is counted") {
  const Slot& task = job();
  start_from_core(task);
  always({.back = 3s});
  print(task, 20'000);
  const Instant began = clock.now();
  bool done = false;
  client->linger([&] { done = true; });
  run_until([&] { return done; });
  CHECK(clock.now() - began == 10s);
  shut_down();
  CHECK(log.count("5001 lines did not reach Core") == 1);
}

CORE_TEST("lines left over are not warned of when the journal keeps them") {
  has_state_dir = true;
  const Slot& web = server();
  start_from_core(web);
  print(web, 5009);
  shut_down();
  CHECK(log.lines() == Texts{"pillion: 10 lines for Core left in the journal, for the next start\n"});
}

CORE_TEST("the last beat follows the one in flight, or hangs up on it in good time") {
  const Slot& web = server(Start::now);
  boot_and_pass();
  Duration slowness = 1s;
  SUBCASE("a slow one") {}
  SUBCASE("a hung one") { slowness = 1h; }
  always({.there = slowness});
  next_beat();
  fate = [&](const http::Request&) {
    CHECK(network.beats_in_flight == 0);
    return Fate{};
  };
  shut_down();
  pass();
  CHECK(shown(web) == "idle");
  CHECK(clock.idle());
}

CORE_TEST("the last beat is no larger than the current limit") {
  const Slot& web = server();
  start_from_core(web);
  always(Fate::answer(413));
  print(web, 5000);
  next_beat();
  shut_down();
  CHECK(beats.back().logs.size() <= 625);
}

}  // namespace
}  // namespace pillion::test
