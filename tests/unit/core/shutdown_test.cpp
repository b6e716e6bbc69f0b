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

CORE_TEST("however long that takes, while Core makes progress") {
  const Slot& task = job();
  const auto run = start_from_core(task);
  take_per_line(2ms);
  print(task, 20'000);
  shut_down(true);
  CHECK(stored(run).size() == 20'001);
  CHECK(log.lines().empty());
}

CORE_TEST("but for one request timeout at most when it hangs, and what is left is counted") {
  const Slot& task = job();
  start_from_core(task);
  always(Fate::request_lost());
  print(task, 20'000);
  const Instant began = clock.now();
  shut_down(true);
  CHECK(clock.now() - began <= options.config.request_timeout + 100ms);
  CHECK(log.count("20001 lines did not reach Core") == 1);
}

CORE_TEST("where no later Pillion will send them, a backlog gives way to a gap line and the last lines") {
  const Slot& task = job();
  const auto run = start_from_core(task);
  print(task, 20'000);
  shut_down();
  const Texts lines = stored(run);
  REQUIRE(lines.size() > 20);
  CHECK(lines.front() ==
        format("[pillion] dropped {} lines that could not be kept for Core", 20'002 - lines.size()));
  CHECK(lines.at(lines.size() - 2) == "line 20000");
  CHECK(lines.back().starts_with("[pillion] stopped"));
}

CORE_TEST("lines left over are not warned of when the journal keeps them") {
  has_state_dir = true;
  const Slot& web = server();
  start_warm(web);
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
  start_warm(web);
  always(Fate::answer(413));
  print(web, 5000);
  next_beat();
  shut_down();
  CHECK(beats.back().logs.size() <= 625);
}

}  // namespace
}  // namespace pillion::test
