#include "support/unit_rig.hpp"

namespace pillion::supervise {
namespace {

struct ProbeRig : Rig {
  ProbeRig() {
    launcher.on_call = [this](auto&&...) {
      ++checks;
      return test::FakeLauncher::Answer{healthy ? Result<>() : fail("refused")};
    };
  }

  config::Probe probe{.action = config::TcpAction{"localhost:1"}};
  bool healthy = false;
  int checks = 0;
};

}  // namespace

TEST_CASE_FIXTURE(Rig, "a check that Pillion could not make counts for nothing") {
  spec.live = config::Probe{.action = config::TcpAction{"localhost:1"}, .failures = 1};
  int checks = 0;
  launcher.on_call = [&](const config::Action&, const Instance&) {
    ++checks;
    return test::FakeLauncher::Answer{fail_errno("socket", EMFILE)};
  };
  REQUIRE(start());
  clock.advance(1min);
  CHECK(checks > 10);
  CHECK(launcher.last().signals.empty());
}

TEST_CASE_FIXTURE(ProbeRig, "readiness is found quickly, and lost only after several failures") {
  spec.ready = probe;
  REQUIRE(start());
  clock.advance(1s);
  CHECK_FALSE(status().ready);
  CHECK(status().detail == "its ready probe fails: refused");
  healthy = true;
  clock.advance(110ms);
  CHECK(status().ready);

  healthy = false;
  clock.advance(10s);
  CHECK(status().ready);
  clock.advance(5s);
  CHECK_FALSE(status().ready);
  clock.advance(1min);
  CHECK(output.count("its ready probe fails") == 1);
  CHECK(launcher.children.size() == 1);
}

TEST_CASE_FIXTURE(ProbeRig, "an open port is looked for until it is found, and then never again") {
  spec.namespaces = {"/threads"};
  healthy = true;
  REQUIRE(start());
  clock.advance(1h);
  CHECK(status().ready);
  CHECK(status().port == launcher.last().instance.port);
  CHECK(checks == 1);
}

TEST_CASE_FIXTURE(ProbeRig, "liveness is checked once ready, and its failure restarts the child") {
  spec.ready = config::Probe{};
  spec.live = probe;
  spec.restart = config::Restart::on_failure;
  REQUIRE(start());
  clock.advance(1h);
  CHECK(checks == 0);

  launcher.last().notify_ready();
  CHECK(status().ready);
  clock.advance(15s);
  CHECK(launcher.children.size() == 2);
  CHECK(output.count("its liveness probe failed (refused)") == 1);
}

}  // namespace pillion::supervise
