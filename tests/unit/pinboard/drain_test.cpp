#include "unit/pinboard/rig.hpp"

namespace pillion::test {
namespace {

using supervise::Origin;

TEST_CASE_FIXTURE(Rig, "a stop announces draining, lets requests finish, and renews until the tree is gone") {
  worker.launcher.on_launch = [](FakeChild& child) { child.stop_delay = 40s; };
  boot();
  const auto request = open("a");
  process().order(supervise::Want::stop, Origin::core);
  clock.advance(50ms);
  CHECK(session().worker.draining);

  clock.advance(5s);
  CHECK(get("a") == 200);
  CHECK(worker.launcher.last().signals.empty());
  request->finish();
  clock.settle();
  CHECK(worker.launcher.last().signals == std::vector{SIGTERM});

  clock.advance(39s);
  CHECK(session().alive(clock.now()));
  clock.advance(20s);
  CHECK(health().phase == pinboard::Phase::silent);
  CHECK(clock.idle());
}

TEST_CASE_FIXTURE(Rig, "a stop does not wait for streams, nor for a Pinboard that does not answer") {
  boot();
  const auto stream = open("a", true);
  Duration allowed = 400ms;
  SUBCASE("Pinboard answers") {}
  SUBCASE("it does not") {
    cut_off();
    allowed += 1s;
  }
  process().order(supervise::Want::stop, Origin::cli);
  clock.advance(allowed);
  CHECK(process().status().state == supervise::State::idle);
}

TEST_CASE_FIXTURE(Rig, "a quiet worker stops as soon as Pinboard knows") {
  boot();
  process().order(supervise::Want::stop, Origin::cli);
  clock.advance(5ms);
  CHECK(process().status().state == supervise::State::idle);
  CHECK(session().worker.draining);
}

TEST_CASE_FIXTURE(Rig, "under requests that always overlap, a restart ends soon and cuts none short") {
  boot();
  auto earlier = open("a");
  process().restart("asked to", 0);
  for (int round = 0; round < 10 && earlier->open(); ++round) {
    auto later = open("a");
    clock.advance(100ms);
    REQUIRE(worker.launcher.last().signals.empty());
    std::exchange(earlier, later)->finish();
    clock.settle();
  }
  clock.advance(1s);
  CHECK(children() == 2);
  CHECK_FALSE(session().worker.draining);
  CHECK(registrations().size() == 1);
}

TEST_CASE_FIXTURE(Rig, "started again, it registers afresh and its former ids are served at once") {
  boot();
  get("a");
  process().order(supervise::Want::stop, Origin::core);
  clock.advance(1s);
  process().order(supervise::Want::run, Origin::core);
  clock.advance(100ms);
  CHECK(registrations().size() == 2);
  CHECK(get("a") == 200);
}

TEST_CASE_FIXTURE(Rig, "pillion drain waits for requests, keeps serving, and can be undone") {
  boot();
  const auto request = open("a");
  int done = 0;
  worker.agent->drain([&] { ++done; });
  clock.advance(2s);
  CHECK(done == 0);
  SUBCASE("the request ends") {
    request->finish();
    clock.settle();
  }
  SUBCASE("the timeout comes") { clock.advance(13100ms); }
  CHECK(done == 1);

  clock.advance(1min);
  CHECK(get("a") == 200);
  CHECK_FALSE(model.place("/threads", "new", clock.now()));
  worker.agent->resume();
  clock.advance(100ms);
  CHECK(get("new") == 200);
  CHECK(done == 1);
}

TEST_CASE_FIXTURE(Rig, "a shutdown's drain and its stop share one timeout") {
  boot();
  const auto never_ends = open("a");
  worker.agent->drain([&] { process().order(supervise::Want::stop, Origin::pillion); });
  clock.advance(14s);
  CHECK(worker.launcher.last().signals.empty());
  clock.advance(2200ms);
  CHECK(process().status().state == supervise::State::idle);
}

TEST_CASE_FIXTURE(Rig, "a drain with nothing attached is over at once") {
  boot();
  worker.agent->detach();
  bool done = false;
  worker.agent->drain([&] { done = true; });
  CHECK_FALSE(done);
  clock.settle();
  CHECK(done);
}

TEST_CASE_FIXTURE(Rig, "an operator's drain keeps the ids, and is never echoed") {
  boot();
  get("a");
  model.drain("w1");
  clock.advance(1min);
  CHECK(health().operator_drain);
  CHECK_FALSE(session().worker.draining);
  CHECK(get("a") == 200);
  model.undrain("w1");
  clock.advance(4s);
  CHECK(health().phase == pinboard::Phase::serving);
}

TEST_CASE_FIXTURE(Rig, "an operator's deadline finds the ids gone, and short requests finished") {
  worker.launcher.on_launch = [](FakeChild& child) { child.stop_delay.reset(); };
  boot();
  const auto stream = open("a", true);
  model.drain("w1", clock.now() + 60s);
  clock.advance(52s);
  const auto last = open("a");
  clock.advance(2s);
  CHECK(get("a") == 503);
  CHECK(status_of(*last) == 200);
  CHECK_FALSE(last->was_cut);
  clock.advance(5s);
  CHECK(stream->was_cut);
  CHECK_FALSE(worker.has_alive("a"));

  clock.advance(1min);
  model.undrain("w1");
  clock.advance(4s);
  CHECK(get("a") == 200);
}

}  // namespace
}  // namespace pillion::test
