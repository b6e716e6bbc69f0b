#include "unit/instances/rig.hpp"

namespace pillion::test {
namespace {

using supervise::Origin;
using supervise::Phase;
using supervise::State;

struct PerIdRig : HostRig {
  PerIdRig() {
    spec.instances = config::Instances::per_id;
    spec.restart = config::Restart::always;
    spec.command = {{"/bin/sh", "-c", "serve"}, true};
  }
};

TEST_CASE_FIXTURE(PerIdRig,
                  "a per-id process is ready with no child, and an id reaches its child only in a variable") {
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

TEST_CASE_FIXTURE(PerIdRig, "a crash affects one id, which backs off from the second") {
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

TEST_CASE_FIXTURE(PerIdRig, "a restart ends the back-off of an id") {
  boot();
  for (int crash = 0; crash < 2; ++crash) {
    open("a");
    launcher.last().exit(1);
    clock.advance(10ms);
  }
  unit->restart("its configuration changed", 0);
  unit->drained(supervise::Proxy::pinboard, 0);
  open("a");
  CHECK(launcher.alive() == 1);
}

TEST_CASE_FIXTURE(PerIdRig,
                  "a per-id process that is never restarted fails if its command could never be run") {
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

TEST_CASE_FIXTURE(PerIdRig, "any other per-id process outlasts a failed spawn") {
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

TEST_CASE_FIXTURE(PerIdRig, "a child that never listens is given up") {
  launcher.on_call = [](const auto&, const auto&) { return FakeLauncher::Answer{fail("refused")}; };
  boot();
  open("a");
  clock.advance(30s);
  CHECK(is_gone("a"));
  CHECK(ports.empty());
  CHECK(launcher.alive() == 0);
  CHECK(log.count("must listen on $PORT") == 1);
}

TEST_CASE_FIXTURE(PerIdRig, "the fence shortens a leisurely eviction") {
  launcher.on_launch = [](FakeChild& child) { child.stop_delay.reset(); };
  boot();
  open("a");
  order(instances::Evict{{id("a")}, clock.now() + 90s});
  order(instances::Fence{clock.now() + 1s, clock.now() + 2s});
  clock.advance(2s);
  CHECK(is_gone("a"));
  CHECK(launcher.last().signals == std::vector{SIGTERM, SIGKILL});
}

TEST_CASE_FIXTURE(PerIdRig, "a per-id process drains, and has stopped when its last child has") {
  launcher.on_launch = [](FakeChild& child) { child.stop_delay = 1s; };
  boot();
  open("a");
  open("b");
  unit->order(Want::stop, Origin::core);
  CHECK(status().state == State::stopping);
  CHECK(status().phase == Phase::draining);
  SUBCASE("told") { unit->drained(supervise::Proxy::pinboard, 0); }
  SUBCASE("by the timeout") { clock.advance(15s); }
  open("late");
  CHECK(is_gone("late"));
  CHECK(status().phase == Phase::terminating);
  clock.advance(1s);
  CHECK(status().state == State::idle);
  CHECK(status().run.stopped_by == Origin::core);
  CHECK(launcher.alive() == 0);
}

TEST_CASE_FIXTURE(PerIdRig, "a restart or a kill ends every child within the same run") {
  boot();
  open("a");
  SUBCASE("restart") {
    unit->restart("asked to", 0);
    unit->drained(supervise::Proxy::pinboard, 0);
  }
  SUBCASE("kill") { unit->kill("asked to"); }
  clock.advance(10ms);
  CHECK(is_gone("a"));
  CHECK(status().ready);
  CHECK(status().run.number == 1);
  CHECK(status().restarts == 1);
}

TEST_CASE_FIXTURE(PerIdRig, "a per-id process waits for other processes, and does not start once frozen") {
  unit.emplace(context, spec, output).set_gate(Gate::open);
  unit->wait_for("waiting for db");
  unit->order(Want::run, Origin::cli);
  CHECK(status().phase == Phase::waiting);
  CHECK_FALSE(status().ready);
  unit->set_gate(Gate::closed);
  CHECK(status().state == State::idle);
  CHECK_FALSE(unit->may_start());
}

TEST_CASE_FIXTURE(PerIdRig, "ids that have come and gone are forgotten, but for the latest failures") {
  boot();
  open("evicted");
  evict("evicted");
  CHECK(unit->replica("/threads/evicted").key.empty());
  for (int number = 0; number < 1100; ++number) {
    open(std::to_string(number));
    launcher.last().exit(1);
  }
  clock.advance(1s);
  CHECK(unit->replica("/threads/75").key.empty());
  CHECK(unit->replica("/threads/76").quick_failures == 1);
}

}  // namespace
}  // namespace pillion::test
