#include "unit/instances/rig.hpp"

namespace pillion::test {
namespace {

/// A shared child whose evict hook answers as told.
struct HookRig : HostRig {
  HookRig() {
    spec.evict = config::HttpAction{"DELETE", "http://localhost:$PORT/evict/?why=pinboard"};
    launcher.on_call = [this](const config::Action& action, const supervise::Instance& instance) {
      const auto* http = std::get_if<config::HttpAction>(&action);
      if (!http) return FakeLauncher::Answer{};
      calls.emplace_back(http->url, instance);
      return answer;
    };
  }

  FakeLauncher::Answer answer;
  std::vector<std::pair<std::string, supervise::Instance>> calls;
};

TEST_CASE_FIXTURE(HostRig, "a process without namespaces has no Host") {
  spec.namespaces.clear();
  CHECK_FALSE(instances::make_host(context, unit.emplace(context, spec, output)));
}

TEST_CASE_FIXTURE(HookRig, "the hook gets the id as text, and the child lives on") {
  boot();
  open("$PORT ?#;'");
  CHECK(ports.at(id("$PORT ?#;'")) == status().port);
  evict("$PORT ?#;'");
  REQUIRE(calls.size() == 1);
  CHECK(calls[0].first == "http://localhost:$PORT/evict/threads/%24PORT%20%3F%23%3B%27?why=pinboard");
  CHECK(calls[0].second.env ==
        config::Environment{{"PILLION_NAMESPACE", "/threads"}, {"PILLION_INSTANCE_ID", "$PORT ?#;'"}});
  CHECK(is_gone("$PORT ?#;'"));
  clock.advance(1min);
  CHECK(status().child == 1);
}

TEST_CASE_FIXTURE(HookRig, "with no hook, or one that fails or is late, the child is restarted") {
  SUBCASE("none") { spec.evict.reset(); }
  SUBCASE("fails") { answer.result = fail("status 500"); }
  SUBCASE("late") { answer.delay = 1min; }
  boot();
  open("a");
  evict("a");
  clock.advance(2s);
  CHECK(is_gone("a"));
  CHECK(status().child == 2);
  CHECK(launcher.children[0]->signals == std::vector{SIGTERM});
  clock.advance(1min);
  CHECK(launcher.last().signals.empty());
}

TEST_CASE_FIXTURE(HostRig, "an id is gone only when the whole tree is, which the deadline forces") {
  launcher.on_launch = [](FakeChild& child) { child.linger = 1h; };
  boot();
  open("a");
  evict("a");
  clock.advance(3900ms);
  CHECK_FALSE(is_gone("a"));
  clock.advance(100ms);
  CHECK(is_gone("a"));
}

TEST_CASE_FIXTURE(HookRig, "hooks run a few at a time") {
  answer.delay = 100ms;
  boot();
  instances::Evict all;
  for (int number = 0; number < 100; ++number) {
    open(std::to_string(number));
    all.ids.push_back(id(std::to_string(number)));
  }
  all.force_at = clock.now() + 4s;
  order(all);
  CHECK(calls.size() == 16);
  clock.advance(1s);
  CHECK(gone.size() == 100);
  CHECK(status().child == 1);
}

TEST_CASE_FIXTURE(HookRig, "the fence evicts without an order, and then nothing opens") {
  boot();
  open("a");
  order(instances::Survey{});
  CHECK(inventory == instances::Inventory{{{id("a"), status().port, false}}, "session"});
  clock.advance(1h);
  CHECK(calls.size() == 1);
  open("b");
  CHECK(is_gone("b"));
  CHECK_FALSE(ports.contains(id("b")));
}

}  // namespace
}  // namespace pillion::test
