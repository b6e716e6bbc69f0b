#include "unit/pinboard/rig.hpp"

namespace pillion::test {
namespace {

bool is_running(Rig& rig) { return rig.process().status().run.is_under_way(); }

TEST_CASE_FIXTURE(Rig, "with its state directory, the next Pillion has the ids back as soon as it is ready") {
  worker.state_dir.emplace();
  SUBCASE("shared") {}
  SUBCASE("per-id") { worker.spec.instances = config::Instances::per_id; }
  SUBCASE("stateless") { worker.spec.instances = config::Instances::stateless; }
  boot();
  get("old");
  process().restart("asked to", 0);
  clock.advance(1s);
  get("new");
  clock.advance(50ms);
  for (int deploy = 0; deploy < 2; ++deploy) {
    worker.crash();
    boot();
  }
  CHECK((get("old") == 200 && get("new") == 200));
}

TEST_CASE_FIXTURE(Rig, "a request for the session of an earlier Pillion gets 503, to be tried again") {
  boot();
  get("a");
  worker.crash();
  boot();
  const auto request = open("a");
  CHECK((request->answer.status == 503 && request->answer.retry_later && health().ids == 0));
}

TEST_CASE_FIXTURE(Rig, "through a restart requests wait, and new ids are still taken") {
  SUBCASE("shared") {}
  SUBCASE("per-id") { worker.spec.instances = config::Instances::per_id; }
  SUBCASE("stateless") { worker.spec.instances = config::Instances::stateless; }
  worker.launcher.on_launch = [](FakeChild& child) { child.stop_delay = 8s; };
  boot();
  get("a");
  process().restart("asked to", 0);
  clock.advance(4s);
  const auto known = open("a");
  const auto fresh = open("b");
  CHECK((known->open() && known->port == 0 && health().waiting == 2));
  clock.advance(5s);
  CHECK((status_of(*known) == 200 && status_of(*fresh) == 200));
}

TEST_CASE_FIXTURE(Rig, "each id stays on one copy, whose end costs only its own") {
  worker.spec.replicas = 2;
  boot();
  const std::uint16_t first = open("a")->port;
  const std::uint16_t second = open("b")->port;
  CHECK(first != second);
  CHECK((open("b")->port == second && open("b")->port == second && open("a")->port == first));
  SUBCASE("it crashes") { worker.launcher.children[0]->exit(1); }
  SUBCASE("its id is evicted") {
    worker.host->order(instances::Evict{{*instances::Id::parse("/threads/a")}, clock.now() + 3s});
  }
  clock.advance(4s);
  CHECK((worker.has_alive("b") && open("b")->port == second));
  CHECK((get("a") == 200 && worker.children_with("a") == 1));
}

TEST_CASE_FIXTURE(Rig, "a stateless worker that leaves serves until its lease has ended") {
  worker.spec.instances = config::Instances::stateless;
  SUBCASE("in one process") {}
  SUBCASE("behind a link") { worker.link_latency = 2ms; }
  boot();
  get("a");
  worker.shut_down(20s);
  clock.advance(100ms);
  const std::size_t calls = renewals().size();
  CHECK(session().worker.draining);
  while (session().alive(clock.now())) REQUIRE(get("a") == 200);
  clock.advance(200ms);
  CHECK((!is_running(*this) && renewals().size() == calls));
}

TEST_CASE_FIXTURE(Rig, "any other is stopped at two thirds of it, and renews only if that takes long") {
  Duration stop_takes = 1s;
  SUBCASE("a quick stop") {}
  SUBCASE("a slow one") { stop_takes = 40s; }
  worker.spec.evict = config::Command{{"evict"}};
  worker.launcher.on_launch = [stop_takes](FakeChild& child) { child.stop_delay = stop_takes; };
  boot();
  const auto stream = open("a", true);
  worker.shut_down(2min);
  clock.advance(9900ms);
  const std::size_t calls = renewals().size();
  CHECK((get("a") == 200 && worker.launcher.last().signals.empty()));
  clock.advance(200ms);
  CHECK((worker.launcher.last().signals == std::vector{SIGTERM} && !stream->was_cut));
  for (; is_running(*this); clock.advance(100ms)) REQUIRE(session().alive(clock.now() + 2s));
  CHECK((renewals().size() > calls) == (stop_takes > 2s));
  CHECK(worker.launcher.last().signals == std::vector{SIGTERM});
}

TEST_CASE_FIXTURE(Rig, "it does not outstay the lease with no id, too little time or a second signal") {
  boot();
  SUBCASE("no id") { worker.shut_down(1min); }
  SUBCASE("the time is not known") {
    get("a");
    worker.shut_down(std::nullopt);
  }
  SUBCASE("it is too short") {
    get("a");
    worker.shut_down(18s);
  }
  SUBCASE("a second signal") {
    get("a");
    worker.shut_down(1min);
    clock.advance(2s);
    process().exit_by(std::nullopt);
  }
  clock.advance(500ms);
  CHECK_FALSE(is_running(*this));
}

TEST_CASE_FIXTURE(Rig, "per-id: children that keep failing to listen make the worker draw no more ids") {
  worker.spec.instances = config::Instances::per_id;
  boot();
  get("sound");
  worker.launcher.on_launch = [](FakeChild& child) { child.exit(1); };
  for (int attempt = 0; attempt < 4; ++attempt, clock.advance(5s)) get("odd");
  CHECK(process().status().ready);
  get("b");
  get("c");
  clock.advance(20s);
  CHECK((!process().status().ready && session().worker.draining && get("sound") == 200));
  worker.launcher.on_launch = nullptr;
  SUBCASE("an id that is placed here shows that it is mended") { get("b"); }
  SUBCASE("it tries again after a while") { clock.advance(10s); }
  clock.advance(100ms);
  CHECK(get("d") == 200);
}

}  // namespace
}  // namespace pillion::test
