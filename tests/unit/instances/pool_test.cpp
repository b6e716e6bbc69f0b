#include "unit/instances/rig.hpp"

namespace pillion::test {
namespace {

using supervise::Origin;
using supervise::Phase;
using supervise::State;

struct PoolRig : HostRig {
  PoolRig() {
    spec.instances = config::Instances::per_id;
    spec.restart = config::Restart::always;
    spec.command = {{"/bin/sh", "-c", "serve"}, true};
  }
};

TEST_CASE_FIXTURE(PoolRig, "a pool is ready with no child, and an id reaches its child only in a variable") {
  boot();
  CHECK(status().ready);
  CHECK(launcher.children.empty());
  open("$(reboot)");
  const FakeChild& child = launcher.last();
  CHECK(child.spec.command == spec.command);
  CHECK(child.instance.env.at("PILLION_INSTANCE_ID") == "$(reboot)");
  CHECK(child.instance.label == "$(reboot)");
  CHECK(ports.at(id("$(reboot)")) == child.instance.port);
}

TEST_CASE_FIXTURE(PoolRig, "a crash affects one id, which backs off from the second") {
  boot();
  open("other");
  for (int crash = 0; crash < 2; ++crash) {
    open("a");
    REQUIRE_FALSE(is_gone("a"));
    launcher.last().exit(1);
    clock.advance(10ms);
    REQUIRE(is_gone("a"));
  }
  open("a");
  CHECK(is_gone("a"));
  CHECK(launcher.children.size() == 3);
  clock.advance(1s);
  open("a");
  CHECK(launcher.alive() == 2);
  CHECK(status().state == State::running);
}

TEST_CASE_FIXTURE(PoolRig, "a pool that is never restarted fails if its command could never be run") {
  context.diagnose_trouble = true;
  spec.restart = config::Restart::never;
  boot();
  launcher.spawn_error = Error{"command not found", ENOENT};
  open("a");
  CHECK(status().state == State::failed);
  CHECK(status().exit_code == 127);
  CHECK_FALSE(status().ready);
  CHECK(log.count("command not found") == 1);
}

TEST_CASE_FIXTURE(PoolRig, "any other pool outlasts a failed spawn") {
  SUBCASE("it may be restarted") { boot(); }
  SUBCASE("it has had a child") {
    spec.restart = config::Restart::never;
    boot();
    open("earlier");
    SUBCASE("which lives") {}
    SUBCASE("which is gone") { evict("earlier"); }
  }
  launcher.spawn_error = Error{"command not found", ENOENT};
  open("a");
  CHECK(is_gone("a"));
  CHECK(status().ready);
}

TEST_CASE_FIXTURE(PoolRig, "a child that never listens is given up") {
  launcher.on_call = [](const auto&, const auto&) { return FakeLauncher::Answer{fail("refused")}; };
  boot();
  open("a");
  clock.advance(30s);
  CHECK(is_gone("a"));
  CHECK(ports.empty());
  CHECK(launcher.alive() == 0);
  CHECK(log.count("must listen on $PORT") == 1);
}

TEST_CASE_FIXTURE(PoolRig, "the fence shortens a leisurely eviction") {
  launcher.on_launch = [](FakeChild& child) { child.stop_delay.reset(); };
  boot();
  open("a");
  order(instances::Evict{{id("a")}, clock.now() + 90s});
  order(instances::Fence{clock.now() + 1s, clock.now() + 2s});
  clock.advance(2s);
  CHECK(is_gone("a"));
  CHECK(launcher.last().signals == std::vector{SIGTERM, SIGKILL});
}

TEST_CASE_FIXTURE(PoolRig, "a pool drains, and has stopped when its last child has") {
  launcher.on_launch = [](FakeChild& child) { child.stop_delay = 1s; };
  boot();
  open("a");
  open("b");
  hosted.process->stop(Origin::core);
  CHECK(status().state == State::stopping);
  CHECK(status().phase == Phase::draining);
  SUBCASE("told") { hosted.process->drained(); }
  SUBCASE("by the timeout") { clock.advance(15s); }
  open("late");
  CHECK(is_gone("late"));
  CHECK(status().phase == Phase::terminating);
  clock.advance(1s);
  CHECK(status().state == State::idle);
  CHECK(status().stopped_by == Origin::core);
  CHECK(launcher.alive() == 0);
}

TEST_CASE_FIXTURE(PoolRig, "a restart or a kill ends every child within the same run") {
  boot();
  open("a");
  SUBCASE("restart") {
    hosted.process->restart("asked to");
    hosted.process->drained();
  }
  SUBCASE("kill") { hosted.process->kill("asked to"); }
  clock.advance(10ms);
  CHECK(is_gone("a"));
  CHECK(status().ready);
  CHECK(status().run == 1);
  CHECK(status().restarts == 1);
}

TEST_CASE_FIXTURE(PoolRig, "a pool waits for other processes, and does not start once frozen") {
  const auto process = std::move(instances::make_hosted(context, spec, output).process);
  process->wait_for("waiting for db");
  process->start(Origin::cli, {});
  CHECK(process->status().phase == Phase::waiting);
  CHECK_FALSE(process->status().ready);
  process->freeze();
  process->stop(Origin::pillion);
  CHECK(process->status().state == State::idle);
  Result<> started;
  process->start(Origin::cli, [&](const Result<>& result) { started = result; });
  CHECK_FALSE(started);
}

}  // namespace
}  // namespace pillion::test
