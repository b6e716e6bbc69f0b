#include <random>

#include "unit/pinboard/rig.hpp"

namespace pillion::test {
namespace {

TEST_CASE_FIXTURE(Rig, "a request needs the secret, unless that is switched off") {
  SUBCASE("required") {
    boot();
    std::string nearly = session().worker.secret;
    nearly[5] = 'x';
    for (const std::string& secret : {std::string(), nearly, session().worker.secret.substr(0, 64)}) {
      CHECK(worker.receive("/threads/a", secret)->answer.status == 403);
      CHECK(worker.receive(session().worker.probe().target, secret)->answer.status == 403);
    }
    CHECK(health().ids == 0);
  }
  SUBCASE("not required") {
    worker.settings.require_secret = false;
    boot();
    const auto exchange = worker.receive("/threads/a", "");
    clock.settle();
    CHECK(status_of(*exchange) == 200);
  }
}

TEST_CASE_FIXTURE(Rig, "callbacks and paths without an id never reach the child") {
  boot();
  for (const char* target : {"/", "/threads", "/threads/", "/threads//a", "/other/a", "/threads?/a",
                             "/threads%2Fa/b", "/_pinned/wind-down", "/%5Fpinned/x", "/_pinned/challenge",
                             "/_pinned/challenge?challenge=wrong", "/_pinned/challenge?challenge="}) {
    CAPTURE(target);
    CHECK(get_directly(target) == 404);
  }
}

TEST_CASE_FIXTURE(Rig, "no path can lead the child to another id") {
  boot();
  for (const std::string& target : std::vector<std::string>{
           "/threads/a/../b", "/threads/a/%2e%2E/b", "/threads/a/..%2Fb", R"(/threads/a/x\..\..\b)",
           "/threads/a/..;/b", "/threads/a/..", "/threads/../b", "/threads/./b", "/threads/a%2Fb",
           "/threads/a%5Cb", "/threads/a%00", "/threads/a%0Ab", "/threads/%FF", "/threads/a%zz",
           "/threads/a%", "/threads/" + std::string(1025, 'x')}) {
    CAPTURE(target);
    CHECK(get_directly(target) == 400);
  }
  CHECK(health().ids == 0);
  for (const char* target : {"/threads/a/..b/c../...", "/threads/a?up=/../b", "/threads/a/100%"}) {
    CHECK(get_directly(target) == 200);
  }
}

TEST_CASE_FIXTURE(Rig, "an id has one spelling") {
  boot();
  for (const char* target : {"/threads/abc", "/threads/%61b%63/", "/%74hreads/abc?x=1", "/threads/abc/d/e"}) {
    CHECK(get_directly(target) == 200);
  }
  CHECK(health().ids == 1);
}

TEST_CASE("any id survives its encoding") {
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string name(random() % 40, '\0');
    for (char& byte : name) byte = static_cast<char>(random());
    const std::string prefix = "/threads/" + percent_encode(name);
    CAPTURE(prefix);
    pinboard::ForwardedPath path;
    path.read(prefix + "/rest?query");
    REQUIRE(std::string(path.id()) == "/threads/" + name);
    REQUIRE(path.prefix_size() == prefix.size());
  }
}

TEST_CASE_FIXTURE(Rig, "a known id is forwarded at once, less its prefix if asked") {
  worker.spec.strip_prefix = true;
  worker.link_latency = 5ms;
  boot();
  get("a");
  const auto exchange = worker.receive("/threads/%61/x?y", session().worker.secret);
  CHECK(exchange->port == process().status().port);
  CHECK(exchange->target().substr(exchange->stripped) == "/x?y");
}

TEST_CASE_FIXTURE(Rig, "while the child stays down a request waits, and then gets 503, to be tried again") {
  boot();
  worker.port_check = [] { return FakeLauncher::Answer{fail("refused")}; };
  worker.launcher.last().exit(1);
  clock.advance(1s);
  const auto exchange = worker.receive("/threads/a", session().worker.secret);
  clock.advance(5s);
  CHECK(exchange->open());
  CHECK(session().worker.draining);
  clock.advance(20s);
  CHECK(exchange->answer.status == 503);
  CHECK(exchange->answer.retry_later);
}

TEST_CASE_FIXTURE(Rig, "a request that overtakes the registration's reply waits for it") {
  worker.registry.back = [] { return 2s; };
  boot();
  const auto exchange = open("a");
  CHECK(exchange->open());
  CHECK(exchange->port == 0);
  clock.advance(2s);
  CHECK(status_of(*exchange) == 200);
}

TEST_CASE_FIXTURE(Rig, "an id placed on a session whose reply was lost does not come alive") {
  worker.registry.back = [] { return std::nullopt; };
  boot();
  const std::string orphan = session().worker.secret;
  worker.registry.back = [] { return 1ms; };
  clock.advance(11s);
  REQUIRE(health().registered);
  CHECK(worker.receive("/threads/a", orphan)->answer.status == 503);
  CHECK(get("b") == 200);
}

TEST_CASE_FIXTURE(Rig, "per-id: concurrent first requests share one start") {
  worker.spec.instances = config::Instances::per_id;
  worker.port_check = [] { return FakeLauncher::Answer{.delay = 1s}; };
  boot();
  CHECK(children() == 0);
  const auto first = open("a");
  const auto second = open("a");
  const auto other = open("b");
  clock.advance(2s);
  CHECK(children() == 2);
  CHECK(first->port == worker.launcher.children[0]->instance.port);
  CHECK(second->port == first->port);
  CHECK(other->port == worker.launcher.children[1]->instance.port);
}

TEST_CASE_FIXTURE(Rig, "per-id: a child that cannot start fails its requests with 503") {
  worker.spec.instances = config::Instances::per_id;
  worker.launcher.spawn_error = Error{"no such program", ENOENT};
  boot();
  CHECK(get("a") == 503);
  CHECK(health().ids == 0);
}

TEST_CASE_FIXTURE(Rig, "per-id: an open stream keeps its child, and an idle one is stopped") {
  worker.spec.instances = config::Instances::per_id;
  boot();
  const auto stream = open("a", true);
  get("b");
  clock.advance(299s);
  CHECK(worker.has_alive("b"));
  clock.advance(2s);
  CHECK_FALSE(worker.has_alive("b"));
  clock.advance(1h);
  stream->finish();
  clock.advance(299s);
  CHECK(worker.has_alive("a"));
  clock.advance(2s);
  CHECK(worker.launcher.alive() == 0);
}

TEST_CASE_FIXTURE(Rig, "per-id: a request for a child on its way out waits for the next") {
  worker.spec.instances = config::Instances::per_id;
  worker.launcher.on_launch = [](FakeChild& child) { child.stop_delay = 3s; };
  boot();
  get("a");
  clock.advance(301s);
  const auto exchange = open("a");
  CHECK(children() == 1);
  clock.advance(3s);
  CHECK(exchange->port == worker.launcher.children.at(1)->instance.port);
}

TEST_CASE_FIXTURE(Rig, "per-id: at capacity it announces draining and refuses new ids") {
  worker.spec.instances = config::Instances::per_id;
  worker.settings.capacity = 2;
  boot();
  get("a");
  get("b");
  clock.advance(100ms);
  CHECK(session().worker.draining);
  CHECK(get_directly("/threads/c") == 503);
  CHECK(get("a") == 200);
  worker.launcher.last().exit(0);
  clock.advance(100ms);
  CHECK_FALSE(session().worker.draining);
  CHECK(get("c") == 200);
}

}  // namespace
}  // namespace pillion::test
