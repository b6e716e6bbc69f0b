#include <random>

#include "support/unit_rig.hpp"

namespace pillion::supervise {

TEST_CASE_FIXTURE(Rig, "a stop beats the restart policy, and lasts until the tree is gone") {
  spec.restart = config::Restart::always;
  REQUIRE(start());
  launcher.last().linger = 3s;
  stop();
  CHECK(status().state == State::stopping);
  clock.advance(3s);
  CHECK(status().state == State::idle);
  CHECK(status().run.stopped_by == Origin::core);
  CHECK(launcher.children.size() == 1);
}

TEST_CASE_FIXTURE(Rig, "a start while a run is ending waits for its end, and begins the next") {
  spec.type = config::ProcessType::progressive;
  spec.timeout = 1min;
  REQUIRE(start());
  launcher.last().stop_delay = 3s;
  SUBCASE("on a stop") { stop(); }
  SUBCASE("on its timeout") { clock.advance(1min); }
  CHECK(status().ending);
  CHECK_FALSE(start(Origin::cli));
  CHECK(launcher.children.size() == 1);
  clock.advance(3s);
  CHECK((status().run.number == 2 && status().run.started_by == Origin::cli && launcher.alive() == 1));
}

TEST_CASE_FIXTURE(Rig, "the latest order wins") {
  REQUIRE(start());
  launcher.last().stop_delay = 3s;
  stop();
  CHECK_FALSE(start(Origin::cli));
  stop(Origin::cli);
  clock.advance(1min);
  CHECK((status().state == State::idle && launcher.children.size() == 1));
}

TEST_CASE_FIXTURE(Rig, "a deaf child is killed at the deadline, and is failed") {
  REQUIRE(start());
  launcher.last().stop_delay.reset();
  stop();
  clock.step_wall_clock(24h);
  clock.advance(89s);
  CHECK(launcher.last().signals == std::vector{SIGTERM});

  SUBCASE("SIGKILL works") {
    clock.advance(1s);
    CHECK(status().exit_signal == SIGKILL);
  }
  SUBCASE("SIGKILL does not: the stop gives up, and nothing replaces it") {
    launcher.last().unkillable = true;
    clock.advance(6s);
    CHECK_FALSE(start());
  }
  CHECK(status().state == State::failed);
  CHECK(output.count("did not stop within 1m30s") == 1);
}

TEST_CASE_FIXTURE(Rig, "leftovers of a job's good exit are killed without failing it") {
  spec.type = config::ProcessType::progressive;
  REQUIRE(start());
  launcher.last().linger = 1h;
  exit(0);
  clock.advance(500ms);
  CHECK(status().state == State::idle);
}

TEST_CASE_FIXTURE(Rig, "a timeout is failed with status 124, even if the child then exits cleanly") {
  spec.timeout = 1min;
  REQUIRE(start());
  launcher.last().exit(0, 61s);
  clock.advance(2min);
  CHECK(status().state == State::failed);
  CHECK(status().exit_code == 124);
}

TEST_CASE_FIXTURE(Rig, "a stop hook stands in for the signal, which follows only if the hook fails") {
  spec.stop = config::HttpAction{"POST", "http://localhost/quit"};
  std::vector<int> expected{SIGTERM};
  SUBCASE("it works") { expected.clear(); }
  SUBCASE("it fails") {
    launcher.on_call = [](auto&&...) { return test::FakeLauncher::Answer{fail("refused")}; };
  }
  SUBCASE("it hangs") {
    launcher.on_call = [](auto&&...) { return test::FakeLauncher::Answer{.delay = 1h}; };
  }
  REQUIRE(start());
  stop();
  clock.advance(1min);
  CHECK(launcher.last().signals == expected);
}

TEST_CASE_FIXTURE(Rig, "a process with namespaces drains before it is signalled") {
  spec.namespaces = {"/threads"};
  context.drain_timeout = 15s;
  REQUIRE(start());
  clock.advance(1s);
  stop();
  CHECK(status().phase == Phase::draining);
  CHECK(status().ready);
  CHECK(launcher.last().signals.empty());
  SUBCASE("until it is drained") { unit().drained(supervise::Proxy::pinboard, 0); }
  SUBCASE("or the time is up") { clock.advance(15s); }
  clock.settle();
  CHECK(status().state == State::idle);
}

TEST_CASE_FIXTURE(Rig, "any order of events leaves one child at most, and a last stop ends it") {
  spec.restart = config::Restart::always;
  spec.namespaces = {"/threads"};
  spec.timeout = 20s;
  context.drain_timeout = 2s;
  std::mt19937 random(7);
  launcher.on_launch = [&](test::FakeChild& child) {
    REQUIRE(launcher.alive() == 1);
    child.stop_delay = random() % 100 * 1s;
    child.linger = random() % 3 * 400ms;
  };
  REQUIRE(start());
  const std::vector<std::function<void()>> events{
      [&] { std::ignore = start(Origin::cli); },
      [&] { unit().order(Want::stop, Origin::cli); },
      [&] { unit().restart("test", 0); },
      [&] { unit().kill("test"); },
      [&] { unit().drained(supervise::Proxy::pinboard, 0); },
      [&] { unit().wait_for(random() % 4 == 0 ? "db" : ""); },
      [&] { launcher.last().exit(static_cast<int>(random() % 2)); },
      [&] { launcher.spawn_error = random() % 4 == 0 ? std::optional(Error{"no"}) : std::nullopt; },
      [&] { clock.advance(random() % 5000 * 1ms); },
  };
  for (int round = 0; round < 200; ++round) {
    for (int step = 0; step < 30; ++step) events[random() % events.size()]();
    unit().order(Want::stop, Origin::core);
    clock.advance(5min);
    REQUIRE(is_over(status().state));
    REQUIRE(launcher.alive() == 0);
    REQUIRE(clock.idle());
  }
}

}  // namespace pillion::supervise
