#include "app/exit_policy.hpp"

#include <doctest/doctest.h>

#include "support/unit_rig.hpp"

namespace pillion::app {
namespace {

using supervise::Origin;

/// The one command of `pillion run`.
struct Wrapped : supervise::Rig {
  void begin() {
    subscription = unit().changed.subscribe([this] {
      const bool run_has_ended = !status().run.is_under_way() && ended_runs != status().run.number;
      if (run_has_ended) ended_runs = status().run.number;
      ended = ended || policy.is_interrupted(status());
      ended = (run_has_ended && policy.run_ended(spec, status(), ended || was_requested)) || ended;
      if (ended && unit().gate() == supervise::Gate::open) unit().set_gate(supervise::Gate::frozen);
    });
    std::ignore = start();
  }

  void terminate() {
    policy.received(SIGTERM);
    was_requested = true;
    unit().set_gate(supervise::Gate::closed);
    clock.settle();
  }

  WrapperExit policy;
  std::uint64_t ended_runs = 0;
  bool was_requested = false;
  Subscription subscription;
  bool ended = false;
};

}  // namespace

TEST_CASE_FIXTURE(Wrapped, "run ends with the status of a command that ends by itself") {
  begin();
  exit(3);
  CHECK(ended);
  CHECK(policy.outcome().code == 3);
}

TEST_CASE_FIXTURE(Wrapped, "run stays after a stop from Core, and a later TERM is a success") {
  begin();
  stop(Origin::core);
  SUBCASE("while idle") {}
  SUBCASE("after a start whose spawn failed") {
    launcher.spawn_error = Error{"gone", ENOENT};
    CHECK_FALSE(start(Origin::core));
  }
  CHECK_FALSE(ended);
  terminate();
  CHECK(policy.outcome().code == 0);
  CHECK(policy.outcome().signal == 0);
}

TEST_CASE_FIXTURE(Wrapped, "a cron job ends run even when Core stopped it") {
  spec.type = config::ProcessType::progressive;
  begin();
  stop(Origin::core);
  CHECK(ended);
  CHECK(policy.outcome().code == 128 + SIGTERM);
  CHECK(policy.outcome().signal == 0);
}

TEST_CASE_FIXTURE(Wrapped, "with on-command, run always stays") {
  spec.start = config::Start::on_command;
  begin();
  exit(1);
  CHECK_FALSE(ended);
}

TEST_CASE_FIXTURE(Wrapped, "Pillion dies of a signal only if its command died of the same") {
  begin();
  terminate();
  CHECK(policy.outcome().signal == SIGTERM);
}

TEST_CASE_FIXTURE(Wrapped, "a command that ends after Ctrl-C is not restarted") {
  spec.restart = config::Restart::always;
  begin();
  exit(1);
  CHECK_FALSE(ended);
  policy.interrupted(SIGINT, status());
  exit(2);
  CHECK(ended);
  CHECK(policy.outcome().code == 2);
  CHECK(launcher.alive() == 0);
}

TEST_CASE_FIXTURE(Wrapped, "a crash after a signal that the command lived through is restarted") {
  spec.restart = config::Restart::always;
  begin();
  SUBCASE("QUIT") { policy.interrupted(SIGQUIT, status()); }
  SUBCASE("INT, long ago") {
    policy.interrupted(SIGINT, status());
    policy.forget_interrupt();
  }
  exit(1);
  CHECK_FALSE(ended);
  CHECK(launcher.alive() == 1);
}

}  // namespace pillion::app
