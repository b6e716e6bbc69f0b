#include "app/ending.hpp"

#include <doctest/doctest.h>

#include "support/service_rig.hpp"

namespace pillion::app {
namespace {

using supervise::Origin;

/// The one command of `pillion run`.
struct Wrapped : supervise::Rig {
  void begin() {
    spec.essential = true;
    subscription = service().changed.subscribe([this] {
      if (!ending.observe(spec, status())) return;
      ended = true;
      service().freeze();
    });
    std::ignore = start();
  }

  Ending ending{config::Mode::run};
  Subscription subscription;
  bool ended = false;
};

}  // namespace

TEST_CASE_FIXTURE(Wrapped, "run ends with the status of a command that ends by itself") {
  begin();
  exit(3);
  CHECK(ended);
  CHECK(ending.exit_code() == 3);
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
  ending.requested(SIGTERM);
  stop(Origin::pillion);
  CHECK(ending.exit_code() == 0);
  CHECK_FALSE(ending.fatal_signal());
}

TEST_CASE_FIXTURE(Wrapped, "a cron job ends run even when Core stopped it") {
  spec.type = config::ProcessType::progressive;
  begin();
  stop(Origin::core);
  CHECK(ended);
  CHECK(ending.exit_code() == 128 + SIGTERM);
  CHECK_FALSE(ending.fatal_signal());
}

TEST_CASE_FIXTURE(Wrapped, "with on-command, run always stays") {
  spec.start = config::Start::on_command;
  begin();
  exit(1);
  CHECK_FALSE(ended);
}

TEST_CASE_FIXTURE(Wrapped, "Pillion dies of a signal only if its command died of the same") {
  begin();
  ending.requested(SIGTERM);
  stop(Origin::pillion);
  CHECK(ending.fatal_signal() == SIGTERM);
}

TEST_CASE_FIXTURE(Wrapped, "a command that ends after Ctrl-C is not restarted") {
  spec.restart = config::Restart::always;
  begin();
  exit(1);
  CHECK_FALSE(ended);
  ending.passed_on(SIGINT, status());
  exit(2);
  CHECK(ended);
  CHECK(ending.exit_code() == 2);
  CHECK(launcher.alive() == 0);
}

TEST_CASE_FIXTURE(Wrapped, "a crash after a signal that the command lived through is restarted") {
  spec.restart = config::Restart::always;
  begin();
  SUBCASE("QUIT") { ending.passed_on(SIGQUIT, status()); }
  SUBCASE("INT, long ago") {
    ending.passed_on(SIGINT, status());
    ending.forget_interrupt();
  }
  exit(1);
  CHECK_FALSE(ended);
  CHECK(launcher.alive() == 1);
}

}  // namespace pillion::app
