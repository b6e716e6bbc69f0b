#include "support/unit_rig.hpp"

namespace pillion::supervise {

TEST_CASE_FIXTURE(Rig, "a child's own end decides between idle and failed") {
  spec.ok_codes = {0, 2};
  for (const auto& [code, state] : {std::pair{0, State::idle}, {2, State::idle}, {3, State::failed}}) {
    REQUIRE(start());
    clock.advance(1500ms);
    exit(code);
    CHECK(status().state == state);
    CHECK(status().exit_code == code);
  }
  CHECK(output.count("[pillion] exited with status 3 after 1.5s") == 1);
  CHECK(clock.idle());
}

TEST_CASE_FIXTURE(Rig, "a start while running spawns no second child") {
  REQUIRE(start());
  CHECK(start(Origin::core));
  CHECK(launcher.children.size() == 1);
  CHECK(status().run.number == 1);
}

TEST_CASE_FIXTURE(Rig, "the first restart is at once, later ones back off up to a cap, within one run") {
  spec.restart = config::Restart::on_failure;
  REQUIRE(start());
  exit(1);
  CHECK(launcher.children.size() == 2);

  for (Duration full = 250ms; full < 10min; full *= 2) {
    clock.advance(1500ms);
    exit(1);
    REQUIRE(status().phase == Phase::backoff);
    CHECK(status().state == State::running);
    const Duration delay = *status().retry_at - clock.now();
    CHECK(delay <= std::min<Duration>(full, 30s));
    CHECK(delay >= std::min<Duration>(full, 30s) * 3 / 4);
    clock.advance(delay);
  }
  CHECK(status().run.number == 1);
  CHECK(status().restarts == launcher.children.size() - 1);

  SUBCASE("and a stable child resets the back-off") {
    clock.advance(10s);
    exit(1);
    CHECK(status().phase == Phase::alive);
  }
  SUBCASE("and a stop during back-off is immediate and final") {
    exit(1);
    stop();
    CHECK(status().state == State::idle);
    clock.advance(1h);
    CHECK(launcher.alive() == 0);
  }
}

TEST_CASE_FIXTURE(Rig, "only `always` restarts after a success") {
  spec.restart = config::Restart::on_failure;
  State expected = State::idle;
  SUBCASE("on-failure") {}
  SUBCASE("always") {
    spec.restart = config::Restart::always;
    expected = State::running;
  }
  REQUIRE(start());
  exit(0);
  CHECK(status().state == expected);
}

TEST_CASE_FIXTURE(Rig, "max_restarts bounds the restarts of a run, however long each child lived") {
  spec.restart = config::Restart::on_failure;
  spec.max_restarts = 2;
  launcher.on_launch = [](test::FakeChild& child) { child.exit(1, 1min); };
  REQUIRE(start());
  clock.advance(1h);
  CHECK(launcher.children.size() == 3);
  CHECK(status().state == State::failed);
  CHECK(output.count("giving up after 2 restarts") == 1);
}

TEST_CASE_FIXTURE(Rig, "a failed spawn is failed, told once, and retried only for Pillion's own start") {
  spec.restart = config::Restart::on_failure;
  launcher.spawn_error = Error{"no such program", ENOENT};
  State later = State::running;
  Origin origin = Origin::pillion;
  SUBCASE("at start-up") {}
  SUBCASE("from Core") {
    origin = Origin::core;
    later = State::failed;
  }
  CHECK(start(origin).error().message == "no such program");
  clock.advance(1min);
  CHECK(status().state == State::failed);
  CHECK(status().exit_code == 127);
  CHECK(output.count("no such program") == 1);

  launcher.spawn_error.reset();
  clock.advance(1min);
  CHECK(status().state == later);
}

TEST_CASE_FIXTURE(Rig, "no replacement starts while the old tree lives") {
  spec.restart = config::Restart::always;
  REQUIRE(start());
  launcher.last().linger = 1h;
  launcher.last().unkillable = true;
  exit(1);
  clock.advance(59min);
  CHECK(launcher.children.size() == 1);
  clock.advance(1min);
  CHECK(launcher.children.size() == 2);
}

TEST_CASE_FIXTURE(Rig, "an endless child that exits 0 and leaves programs running has failed, once") {
  spec.restart = config::Restart::on_failure;
  State expected = State::idle;
  Duration linger = 1h;
  SUBCASE("a daemon") { expected = State::failed; }
  SUBCASE("but not if they follow it") { linger = 900ms; }
  SUBCASE("nor if it is a job") { spec.type = config::ProcessType::progressive; }
  REQUIRE(start());
  launcher.last().linger = linger;
  exit(0);
  clock.advance(1min);
  CHECK(status().state == expected);
  CHECK(launcher.children.size() == 1);
  CHECK(launcher.alive() == 0);
}

TEST_CASE_FIXTURE(Rig, "between its children a process is crashing or restarting, and to Core running") {
  spec.restart = config::Restart::always;
  REQUIRE(start());
  exit(1);
  exit(1);
  CHECK(status().state == State::running);
  CHECK(word_for(status()) == "crashing");
  clock.advance(1s);
  exit(0);
  CHECK(word_for(status()) == "restarting");
}

TEST_CASE_FIXTURE(Rig,
                  "a spawn that Pillion has no means for is tried again, and is not the child's failure") {
  spec.type = config::ProcessType::progressive;
  launcher.spawn_error = Error{"no thread", EAGAIN};
  REQUIRE(start(Origin::core));
  clock.advance(1h);
  CHECK(word_for(status()) == "waiting");
  CHECK(status().detail == "no thread");
  launcher.spawn_error.reset();
  clock.advance(1s);
  CHECK(launcher.children.size() == 1);
  CHECK((status().run.number == 1 && status().restarts == 0 && status().crashes == 0));
}

TEST_CASE_FIXTURE(Rig, "a child is not ready while its program loads") {
  launcher.on_launch = [](test::FakeChild& child) { child.loading = true; };
  REQUIRE(start());
  CHECK_FALSE(status().ready);
  launcher.last().finish_loading();
  CHECK(status().ready);
}

TEST_CASE_FIXTURE(Rig, "a restart keeps the run, and stops the old child by the old rules") {
  REQUIRE(start());
  config::Process next = spec;
  next.stop_signal = SIGINT;
  unit().reconfigure(next);
  unit().restart("asked to", 0);
  clock.settle();
  CHECK(launcher.children[0]->signals == std::vector{SIGTERM});
  CHECK(launcher.last().spec == next);
  CHECK(status().run.number == 1);
  CHECK(status().child == 2);
}

TEST_CASE_FIXTURE(Rig, "nothing starts or restarts once frozen") {
  spec.restart = config::Restart::always;
  REQUIRE(start());
  SUBCASE("alive") { unit().set_gate(Gate::frozen); }
  SUBCASE("restarting") {
    unit().restart("asked to", 0);
    unit().set_gate(Gate::frozen);
  }
  exit(1);
  clock.advance(1h);
  CHECK_FALSE(start(Origin::core));
  CHECK(launcher.children.size() == 1);
  CHECK(is_over(status().state));
}

}  // namespace pillion::supervise
