#include "support/unit_rig.hpp"

namespace pillion::supervise {
namespace {

struct StartRig : Rig {
  StartRig() {
    spec.restart = config::Restart::on_failure;
    spec.min_uptime = 2s;
    spec.start_retries = 3;
    context.on_failure = [this](const std::string&, const Failure& failure) { failures.push_back(failure); };
  }

  /// Ends the child at once, and gives the time until the next one.
  Duration fail_to_start(int code = 1) {
    exit(code);
    REQUIRE(status().phase == Phase::backoff);
    const Duration delay = *status().retry_at - clock.now();
    clock.advance(delay);
    return delay;
  }

  std::vector<Failure> failures;
};

}  // namespace

TEST_CASE_FIXTURE(StartRig,
                  "failed starts wait a second longer each, whatever `restart` says, until it gives up") {
  SUBCASE("never") { spec.restart = config::Restart::never; }
  SUBCASE("on-failure") {}
  SUBCASE("always") { spec.restart = config::Restart::always; }
  REQUIRE(start());
  CHECK(fail_to_start(1) == 1s);
  CHECK(fail_to_start(0) == 2s);
  CHECK(fail_to_start(1) == 3s);
  exit(0);
  CHECK(status().state == State::failed);
  CHECK(status().detail.ends_with("though a start takes 2s; giving up after 4 failed starts"));
  CHECK(launcher.children.size() == 4);
  CHECK(failures.size() == 5);
  CHECK(failures.back().gave_up);
  CHECK(clock.idle());

  REQUIRE(start(Origin::cli));
  CHECK(fail_to_start() == 1s);
}

TEST_CASE_FIXTURE(StartRig,
                  "a child that has started is restarted at once, however often, and clears the count") {
  REQUIRE(start());
  for (int round = 0; round < 20; ++round) {
    CHECK(fail_to_start() == 1s);
    CHECK(fail_to_start() == 2s);
    clock.advance(2s);
    exit(1);
    REQUIRE(status().phase == Phase::alive);
  }
  clock.advance(2s);
  exit(0);
  CHECK(status().state == State::idle);
}

TEST_CASE_FIXTURE(StartRig, "a spawn that fails is a failed start, and a shortage is none") {
  spec.restart = config::Restart::never;
  launcher.spawn_error = Error{"no memory", ENOMEM};
  unit().order(Want::run, Origin::pillion);
  clock.advance(1min);
  launcher.spawn_error = Error{"not found", ENOENT};
  clock.advance(1min);
  CHECK(status().detail == "not found; giving up after 4 failed starts");
  CHECK(clock.idle());
}

TEST_CASE_FIXTURE(StartRig, "a stop or a restart within `min_uptime` is no failed start") {
  spec.start_retries = 0;
  REQUIRE(start());
  unit().restart("asked", 0);
  clock.settle();
  CHECK(status().phase == Phase::alive);
  stop();
  CHECK(status().state == State::idle);
  CHECK(failures.empty());
}

TEST_CASE_FIXTURE(StartRig, "without `start_retries`, an early end is a failure like any other") {
  spec.start_retries.reset();
  REQUIRE(start());
  exit(0);
  CHECK(launcher.children.size() == 2);
  for (int round = 0; round < 10; ++round) fail_to_start(0);
  CHECK(status().state == State::running);
}

TEST_CASE_FIXTURE(StartRig, "with a `min_uptime` of 0, a program that ends at once still backs off") {
  spec.min_uptime = 0s;
  spec.restart = config::Restart::always;
  REQUIRE(start());
  exit(0);
  for (int round = 0; round < 10; ++round) CHECK(fail_to_start(0) > 0s);
}

TEST_CASE_FIXTURE(StartRig, "each copy counts its own failed starts") {
  spec.replicas = 2;
  launcher.on_launch = [](test::FakeChild& child) {
    if (child.instance.copy == 2) child.exit(1);
  };
  REQUIRE(start());
  clock.advance(1min);
  CHECK(launcher.children.size() == 5);
  CHECK(launcher.alive() == 1);
  CHECK(status().state == State::running);
}

}  // namespace pillion::supervise
