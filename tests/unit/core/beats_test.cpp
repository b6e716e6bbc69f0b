#include "support/temp_dir.hpp"
#include "unit/core/fixture.hpp"

namespace pillion::test {
namespace {

CORE_TEST("a change of state reaches Core within 100 ms, even beside a flood") {
  const Slot& noisy = server();
  const Slot& task = job();
  start_from_core(noisy);
  start_from_core(task);
  print(noisy, 20'000);
  next_beat();
  task.launcher.last().exit(1);
  clock.advance(100ms);
  CHECK(shown(task) == "failed");
}

CORE_TEST("a recovering Core gets no early beat until two have succeeded") {
  const Slot& web = server();
  start_from_core(web);
  always(Fate::refused());
  print(web, 20'000);
  next_beat(2);
  fate = {};
  const Instant first = next_beat().at;
  const Instant second = next_beat().at;
  CHECK(second - first > 4s);
  CHECK(next_beat().at - second < 100ms);
}

CORE_TEST("a frozen Pillion sends no burst when it wakes") {
  server();
  boot_and_pass();
  clock.freeze_for(1h);
  clock.advance(4s);
  CHECK(beats.size() == 2);
}

CORE_TEST("a step of the wall clock, either way, moves no beat") {
  server();
  boot_and_pass();
  for (const Duration step : {24h, -48h}) {
    const Instant before = next_beat().at;
    clock.step_wall_clock(step);
    const Duration pause = next_beat().at - before;
    CHECK(pause > 4s);
    CHECK(pause < 5s);
  }
}

CORE_TEST("an outage is logged once as it begins, with its cause, and once as it ends") {
  server();
  always(Fate::refused());
  boot();
  next_beat(5);
  CHECK(client->health().last_error == "connection refused");
  fate = {};
  next_beat(5);
  CHECK(log.lines() ==
        Texts{"pillion: warning: heartbeats to Core at http://core.test fail: connection refused\n",
              "pillion: Core at http://core.test answers again\n"});
  CHECK(client->health().beats == 10);
  CHECK(client->health().failures == 5);
  CHECK(client->health().latency_sum == 20ms);
}

CORE_TEST("an outage that comes and goes is logged three times, and then once a minute") {
  server();
  boot_and_pass();
  const std::size_t before = log.lines().size();
  const auto flap = [&](int times) {
    for (int time = 0; time < times; ++time) {
      always(Fate::refused());
      next_beat(2);
      fate = {};
      next_beat(2);
    }
    return log.lines().size() - before;
  };
  CHECK(flap(3) == 6);
  CHECK(flap(1) == 6);
  CHECK(flap(4) == 8);
}

CORE_TEST("a rotated token is used for the next beat, and is made known for hiding") {
  const TempDir directory;
  Texts learnt;
  options.config.token = {.file = directory.write("token", "sandbox-core-token\n")};
  options.learn_secret = [&](const std::string& secret) { learnt.push_back(secret); };
  server();
  boot_and_pass();
  directory.write("token", "next\n");
  network.core.options.token = "next";
  next_beat();
  CHECK(client->health().failures == 0);
  CHECK(learnt == Texts{"sandbox-core-token", "next"});
}

CORE_TEST("a 401 that echoes the token is not quoted") {
  server();
  always(Fate::answer(401, "bad token sandbox-core-token"));
  boot_and_pass();
  CHECK(log.count("401") == 1);
  CHECK(log.count("sandbox-core-token") == 0);
}

CORE_TEST("a Core under a path is addressed under that path") {
  options.config.url = *parse_url("http://core.test/synapsys/");
  server();
  boot_and_pass();
  CHECK(beats[0].request.target == "/synapsys/api/v1/workers/heartbeat");
}

}  // namespace
}  // namespace pillion::test
