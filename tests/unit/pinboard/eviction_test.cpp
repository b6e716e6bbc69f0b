#include "unit/pinboard/rig.hpp"

namespace pillion::test {
namespace {

TEST_CASE_FIXTURE(Rig, "eviction begins at 2/3 of the lease and is forced at 13/15") {
  worker.launcher.on_launch = [](FakeChild& child) { child.stop_delay.reset(); };
  boot();
  const auto stream = open("a", true);
  cut_off();
  advance_to_lease_age(9900ms);
  CHECK(get("a") == 200);
  CHECK(stream->open());

  advance_to_lease_age(10s);
  CHECK(stream->was_cut);
  CHECK(worker.launcher.last().signals == std::vector{SIGTERM});
  CHECK(get("a") == 503);
  CHECK(health().phase == pinboard::Phase::fenced);

  advance_to_lease_age(12999ms);
  CHECK(worker.has_alive("a"));
  advance_to_lease_age(13s);
  CHECK_FALSE(worker.has_alive("a"));
  clock.advance(1s);
  CHECK(get_directly("/threads/a") == 503);

  reconnect();
  clock.advance(10s);
  CHECK(get("a") == 200);
  CHECK(health().evictions == 1);
}

TEST_CASE_FIXTURE(Rig, "the lease counts from when the call was sent") {
  worker.registry.back = [] { return 2s; };
  boot();
  clock.advance(2s);
  CHECK(*health().lease_age > 2s);
}

TEST_CASE_FIXTURE(Rig, "after a late renewal, requests get 503 until the eviction is over") {
  worker.spec.evict = config::Command{{"evict"}};
  worker.evict_hook = [] { return FakeLauncher::Answer{.delay = 1400ms}; };
  boot();
  get("a");
  worker.registry.scripted = {503, {{"retry-after", "7"}}, ""};
  advance_to_lease_age(9s);
  worker.registry.scripted.reset();
  clock.advance(1500ms);
  REQUIRE(health().registered);
  CHECK(get("b") == 503);
  clock.advance(1s);
  CHECK(get("b") == 200);
  CHECK(children() == 1);
}

TEST_CASE_FIXTURE(Rig, "after a whole lease without a reply, a late request of that session starts no id") {
  boot();
  get("a");
  const std::string old_secret = session().worker.secret;
  worker.registry.back = [] { return std::nullopt; };
  clock.advance(20s);
  REQUIRE(session().alive(clock.now()));
  worker.registry.back = [] { return 1ms; };
  clock.advance(9s);
  CHECK(worker.receive("/threads/a", old_secret)->answer.status == 503);
  CHECK(get("a") == 200);
}

TEST_CASE_FIXTURE(Rig, "a stateless child, or one that holds no id, is left alone") {
  std::shared_ptr<FakeExchange> stream;
  SUBCASE("stateless") {
    worker.spec.instances = config::Instances::stateless;
    boot();
    stream = open("a", true);
  }
  SUBCASE("no id") { boot(); }
  cut_off();
  clock.advance(1min);
  CHECK(children() == 1);
  CHECK(worker.launcher.last().signals.empty());
  CHECK((!stream || stream->open()));
}

TEST_CASE_FIXTURE(Rig, "only the duplicates are evicted") {
  worker.spec.evict = config::Command{{"evict"}};
  boot();
  const auto kept = open("kept", true);
  const auto lost = open("lost", true);
  FakeWorker rival(clock, model, "w2");
  rival.boot();
  clock.advance(100ms);
  model.expire(model.sessions().front().id, clock.now());
  REQUIRE(model.place("/threads", "lost", clock.now()));
  clock.advance(4s);
  CHECK(lost->was_cut);
  CHECK_FALSE(worker.has_alive("lost"));
  CHECK(kept->open());
  CHECK(worker.has_alive("kept"));
}

TEST_CASE_FIXTURE(Rig, "frozen past the lease, it serves nothing, evicts, and then registers again") {
  boot();
  get("a");
  clock.freeze_for(1min);
  CHECK(worker.receive("/threads/a", session().worker.secret)->answer.status == 503);
  worker.registry.tamper = [&](http::Response&) { CHECK_FALSE(worker.has_alive("a")); };
  clock.advance(1s);
  CHECK(renewals().size() == 1);
  CHECK(registrations().size() == 2);
  CHECK(health().phase == pinboard::Phase::serving);
}

TEST_CASE_FIXTURE(Rig, "when the sidecar goes, the Host keeps the ids for the next, or evicts them in time") {
  worker.link_latency = 2ms;
  boot();
  get("a");
  const std::string first = session().id;
  worker.crash_agent();
  SUBCASE("it comes back") {
    clock.advance(5s);
    worker.boot_agent();
    clock.advance(1min);
    CHECK(session().worker.previous_session == first);
    CHECK(model.holder({"", "/threads", "a"}, clock.now()) == &session());
    CHECK(children() == 1);
  }
  SUBCASE("it stays away") {
    clock.advance(11s);
    CHECK_FALSE(worker.has_alive("a"));
  }
}

TEST_CASE_FIXTURE(Rig, "a detached process's requests are cut, and Pinboard hears no more") {
  boot();
  const auto request = open("a");
  worker.agent->detach();
  CHECK(request->was_cut);
  CHECK(get("a") == 503);
  clock.advance(1min);
  CHECK(renewals().empty());
  CHECK(clock.idle());
}

TEST_CASE_FIXTURE(Rig, "a process's successor reclaims the ids that are surely dead, in its own namespaces") {
  boot();
  get("dead");
  get("back");
  worker.launcher.last().exit(1);
  clock.advance(1s);
  REQUIRE(get("back") == 200);
  const auto replace = [this] {
    worker.agent->detach();
    worker.host.reset();
    worker.boot_process();
    worker.agent->attach(process(), *worker.host);
    clock.advance(100ms);
  };
  SUBCASE("the same") {
    replace();
    CHECK(get("dead") == 200);
    CHECK(get("back") == 503);
  }
  SUBCASE("others") {
    worker.spec.namespaces = {"/rooms"};
    replace();
    CHECK(health().registered);
    CHECK_FALSE(registrations().back().contains("dead\""));
  }
}

TEST_CASE_FIXTURE(Rig, "it goes silent when the process is unready for a whole lease") {
  boot();
  worker.port_check = [] { return FakeLauncher::Answer{fail("refused")}; };
  worker.launcher.last().exit(1);
  clock.advance(14s);
  CHECK(health().registered);
  clock.advance(17s);
  CHECK_FALSE(session().alive(clock.now()));
  worker.port_check = [] { return FakeLauncher::Answer{}; };
  clock.advance(6s);
  CHECK(registrations().size() == 2);
}

}  // namespace
}  // namespace pillion::test
