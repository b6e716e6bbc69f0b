#include "supervise/start_order.hpp"

#include "support/unit_rig.hpp"

namespace pillion::supervise {
namespace {

struct OrderRig : Rig {
  Unit& add(const config::Process& process) {
    Unit& added = *all.emplace_back(std::make_unique<Unit>(context, process, output));
    order.set(added);
    added.set_gate(Gate::open);
    added.order(Want::run, Origin::pillion);
    clock.settle();
    return added;
  }

  std::vector<std::unique_ptr<Unit>> all;
  StartOrder order{clock};
};

}  // namespace

TEST_CASE_FIXTURE(OrderRig, "starts wait for readiness and success, and stops go in reverse") {
  const Unit& web = add({.name = "web", .after = {"migrate"}});
  Unit& migrate = add({.name = "migrate", .type = config::ProcessType::progressive, .after = {"db"}});
  const Unit& db = add({.name = "db", .ready = config::Probe{}});
  CHECK(migrate.status().detail == "waiting for db (not ready)");
  CHECK(web.status().state == State::running);
  REQUIRE(launcher.children.size() == 1);

  launcher.last().notify_ready();
  clock.settle();
  exit(1);
  CHECK(web.status().detail == "waiting for migrate (failed)");
  migrate.order(Want::run, Origin::cli);
  exit(0);
  REQUIRE(web.status().phase == Phase::alive);

  launcher.last().stop_delay = 5s;
  bool stopped = false;
  order.stop_all([&] { stopped = true; });
  clock.advance(4s);
  CHECK(db.status().state == State::running);
  clock.advance(1s);
  CHECK(db.status().state == State::idle);
  CHECK(stopped);
}

TEST_CASE_FIXTURE(OrderRig, "a failure leaves a running dependent alone, its restarts too") {
  add({.name = "db"});
  const Unit& web = add({.name = "web", .restart = config::Restart::always, .after = {"db"}});
  launcher.children[0]->exit(1);
  clock.settle();
  exit(1);
  CHECK(web.status().phase == Phase::alive);
  CHECK(web.status().restarts == 1);
}

TEST_CASE_FIXTURE(OrderRig, "a chain of thousands starts and stops without a deep stack") {
  constexpr int length = 3000;
  for (int index = length; index > 0; --index) {
    add({.name = std::to_string(index), .after = {std::to_string(index - 1)}});
  }
  add({.name = "0"});
  CHECK(launcher.alive() == length + 1);
  order.stop_all([] {});
  clock.settle();
  CHECK(launcher.alive() == 0);
}

}  // namespace pillion::supervise
