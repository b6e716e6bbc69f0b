#include <doctest/doctest.h>

#include "support/guards_rig.hpp"

namespace pillion::guards {
namespace {

struct HookRig : GuardsRig {
  HookRig() {
    launcher.on_call = [this](const config::Action& action, const supervise::Instance& instance) {
      if (!std::holds_alternative<config::Command>(action)) return test::FakeLauncher::Answer{fail("no")};
      inputs.push_back(*instance.input);
      const config::Environment& env = instance.env;
      calls.push_back(format("{} {} {}", env.at("PILLION_REASON"), env.at("PILLION_EXIT_STATUS"),
                             env.at("PILLION_GAVE_UP")));
      return test::FakeLauncher::Answer{.delay = hook_takes};
    };
  }
  void keep_crashing() {
    launcher.on_launch = [](test::FakeChild& child) { child.exit(3, 10ms); };
  }

  config::Process spec{.name = "web", .on_failure = config::Command{{"alert"}}};
  Duration hook_takes = 1ms;
  std::vector<std::string> calls;
  std::vector<std::string> inputs;
};

TEST_CASE_FIXTURE(HookRig, "each kind of failure calls the hook once, with its reason") {
  std::string expected;
  SUBCASE("a bad exit") {
    keep_crashing();
    expected = "exit 3 0";
  }
  SUBCASE("a probe") {
    spec.live = {.action = config::TcpAction{"localhost:1"}, .interval = 1s};
    expected = "probe 143 0";
  }
  SUBCASE("a timeout") {
    spec.timeout = 1s;
    expected = "timeout 124 0";
  }
  SUBCASE("a spawn") {
    launcher.spawn_error = Error{"not found", ENOENT};
    expected = "spawn 127 0";
  }
  SUBCASE("giving up") {
    keep_crashing();
    spec.restart = config::Restart::always;
    spec.max_restarts = 0;
    expected = "exit 3 1";
  }
  apply({spec});
  clock.advance(1h);
  CHECK(calls == std::vector{expected});
}

TEST_CASE_FIXTURE(HookRig, "no stop that was requested calls the hook, however it ends") {
  launcher.on_launch = [](test::FakeChild& child) { child.stop_delay.reset(); };
  apply({spec});
  table.find("web")->restart("asked to", 0);
  clock.advance(1h);
  table.find("web")->order(supervise::Want::stop, supervise::Origin::cli);
  launcher.last().exit(1);
  clock.advance(1h);
  CHECK((calls.empty() && launcher.children.size() == 2));
}

TEST_CASE_FIXTURE(HookRig, "a crash loop's calls are merged, and a slow hook delays no restart") {
  keep_crashing();
  spec.restart = config::Restart::on_failure;
  spec.max_restarts = 200;
  hook_takes = 1h;
  apply({spec});
  clock.advance(5s);
  CHECK((calls.size() == 1 && launcher.children.size() > 4));
  clock.advance(1h);
  CHECK((calls.size() > 5 && calls.size() < 14));
  clock.advance(2h);
  CHECK((calls.back() == "exit 3 1" && std::ranges::count(calls, calls.back()) == 1 && clock.idle()));
}

TEST_CASE_FIXTURE(HookRig, "a stop drops a call that is held back only if it would tell nothing new") {
  int second = 1;
  SUBCASE("the same") {}
  SUBCASE("another") { second = 2; }
  spec.restart = config::Restart::on_failure;
  apply({spec});
  for (const int code : {1, second}) {
    launcher.last().exit(code);
    clock.advance(1s);
  }
  table.find("web")->order(supervise::Want::stop, supervise::Origin::cli);
  clock.advance(1s);
  CHECK(std::ssize(calls) == second);
}

TEST_CASE_FIXTURE(HookRig, "the hook has the last 50 lines of that run") {
  apply({spec});
  for (int line = 1; line <= 70; ++line) output.add(logs::Source::out, std::to_string(line));
  for (int run = 0; run < 2; ++run) {
    launcher.last().exit(1);
    clock.advance(1s);
    table.find("web")->order(supervise::Want::run, supervise::Origin::cli);
  }
  REQUIRE(inputs.size() == 2);
  CHECK((inputs[0].starts_with("22\n23\n") && inputs[0].contains("\n70\n[pillion] exited")));
  CHECK(inputs[1].starts_with("[pillion] exited"));
}

}  // namespace
}  // namespace pillion::guards
