#include "unit/core/fixture.hpp"

namespace pillion::test {
namespace {

CORE_TEST("an early beat waits 50 ms, or as long as the last took of Core's time") {
  const Slot& web = server();
  start_warm(web);
  for (const auto& [core_time, pause] : {std::pair{0ms, 50ms}, {400ms, 400ms}}) {
    always({.there = 1ms + core_time});
    print(web, 10'000);
    const Instant first = next_beat().at;
    CHECK(next_beat().at - first == 2ms + core_time + pause);
    fate = {};
    pass();
  }
}

CORE_TEST("a slow network makes batches no smaller, and pauses no longer") {
  const Slot& web = server();
  always({.there = 150ms, .back = 150ms});
  const auto run = start_from_core(web);
  pass();
  print(web, 50'000);
  pass();
  CHECK(stored(run).size() > 40'000);
}

CORE_TEST("no beat takes a slow Core more than 100 ms, and it rests as long between them") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  Duration cost = 1ms;
  SUBCASE("at 1 ms a line") {}
  SUBCASE("at 3 ms") { cost = 3ms; }
  take_per_line(cost);
  print(web, 5000);
  const Instant began = clock.now();
  REQUIRE(run_until([&] { return network.core.log_counts.stored == 5000; }));
  CHECK(clock.now() - began > cost * 9000);
  CHECK(clock.now() - began < (cost * 11'000) + options.config.heartbeat_interval);
  for (const Sent& beat : beats) CHECK(cost * std::ssize(beat.logs) <= 100ms);
  CHECK(stored(run).size() == 5000);
}

CORE_TEST("a state goes ahead of a backlog, in a beat with no lines") {
  const Slot& task = job();
  const auto run = start_from_core(task);
  take_per_line(3ms);
  print(task, 5000);
  next_beat(3);
  task.launcher.last().exit(1);
  REQUIRE(run_until([&] { return outcome(run) == "failed"; }, 250ms));
  CHECK(beats.back().logs.empty());
}

CORE_TEST("a line that always fails is set aside, and given up only if others get through") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  Fate failure = Fate::answer(500);
  bool is_mended = false;
  SUBCASE("with a 500") {}
  SUBCASE("with a timeout") { failure = Fate::request_lost(); }
  SUBCASE("until Core is mended") { is_mended = true; }
  fate = [&](const http::Request& request) { return request.body.contains("poison") ? failure : Fate{}; };
  print(web, 10);
  web.journal->add("poison");
  print(web, 10);
  REQUIRE(run_until([&] { return network.core.log_counts.stored == 20; }, 1min));
  clock.advance(1h);
  CHECK(client->health_of(*web.process).lines_dropped == 0);

  if (is_mended) fate = {};
  for (int minute = 0; minute < 60; ++minute) {
    print(web, 1);
    clock.advance(1min);
  }
  CHECK(stored(run).size() == 81);
  CHECK(stored(run).at(10) == (is_mended ? "poison" : "[pillion] dropped 1 line that Core failed on"));
}

}  // namespace
}  // namespace pillion::test
