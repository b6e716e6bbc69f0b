#include "routing/router.hpp"

#include <doctest/doctest.h>

#include <deque>

#include "support/fake_exchange.hpp"
#include "support/unit_rig.hpp"

namespace pillion::routing {
namespace {

using test::FakeExchange;

struct ExposedRig : supervise::Rig {
  ExposedRig() {
    spec.restart = config::Restart::on_failure;
    spec.expose = HostPort{"", 80};
    context.expose_drain_timeout = 15s;
    launcher.on_call = [this](const auto&, const auto&) { return test::FakeLauncher::Answer{port_check}; };
  }

  void boot() {
    router.follow(&unit());
    REQUIRE(start());
    clock.advance(1s);
  }

  FakeExchange& send(std::size_t bytes = 100) {
    FakeExchange& request = requests.emplace_back("/", "");
    request.bytes = bytes;
    request.arrive_at(router);
    return request;
  }

  void crash_for_good() {
    port_check = fail("refused");
    exit(1);
  }

  std::uint16_t port_of(std::size_t child) const { return launcher.children.at(child)->instance.port; }
  bool is_signalled(std::size_t child) const { return !launcher.children.at(child)->signals.empty(); }

  Result<> port_check;
  std::deque<FakeExchange> requests;
  Router router{clock, {supervise::Proxy::expose, 15s, [](std::uint16_t) {}}};
};

TEST_CASE_FIXTURE(ExposedRig, "a request goes to the copy with the fewest open, and equals take turns") {
  spec.replicas = 3;
  boot();
  for (std::size_t copy = 0; copy < 3; ++copy) CHECK(send().port == port_of(copy));
  requests[1].finish();
  for (int round = 0; round < 3; ++round) {
    CHECK(send().port == port_of(1));
    requests.back().finish();
  }
}

TEST_CASE_FIXTURE(ExposedRig, "after a crash requests wait for the next child, for 25 s at most") {
  boot();
  crash_for_good();
  const FakeExchange& first = send();
  clock.advance(24900ms);
  const FakeExchange& second = send();
  CHECK(first.open());
  clock.advance(100ms);
  CHECK((first.answer.status == 503 && first.answer.retry_later));
  port_check = {};
  clock.advance(5s);
  CHECK((second.port == port_of(1) && router.waiting() == 0));
}

TEST_CASE_FIXTURE(ExposedRig, "past the bound in number or in bytes, a request gets 503 at once") {
  boot();
  crash_for_good();
  std::size_t bytes = 100;
  SUBCASE("number") {}
  SUBCASE("bytes") { bytes = 64 << 10; }
  const std::size_t room = std::min(Router::most_waiting, Router::most_waiting_bytes / bytes);
  for (std::size_t count = 0; count < room; ++count) REQUIRE(send(bytes).open());
  CHECK(send(bytes).answer.status == 503);
  requests.front().finish();
  CHECK(send(bytes).open());
}

TEST_CASE_FIXTURE(ExposedRig, "nobody waits for a process that is stopped") {
  boot();
  crash_for_good();
  const FakeExchange& early = send();
  stop();
  CHECK((early.answer.status == 503 && send().answer.status == 503));
}

TEST_CASE_FIXTURE(ExposedRig, "a request that a child refused goes to another") {
  spec.replicas = 2;
  boot();
  FakeExchange& request = send();
  request.refuse();
  CHECK(send().port == port_of(1));
  requests.back().finish();
  launcher.children[0]->exit(1);
  port_check = fail("refused");
  clock.advance(50ms);
  CHECK(request.port == port_of(1));
}

TEST_CASE_FIXTURE(ExposedRig, "a child is signalled only once its requests are over, but not its streams") {
  spec.replicas = 2;
  boot();
  FakeExchange& slow = send();
  send().is_stream = true;
  unit().restart("asked to", 0);
  clock.advance(14s);
  CHECK((!is_signalled(0) && send().port == port_of(1)));
  requests.back().finish();
  slow.finish();
  clock.advance(1s);
  CHECK((is_signalled(0) && is_signalled(1)));
}

TEST_CASE_FIXTURE(ExposedRig, "a long poll keeps the others waiting for a second, not for the whole drain") {
  boot();
  FakeExchange& poll = send();
  unit().restart("asked to", 0);
  FakeExchange& other = send();
  CHECK(other.port == 0);
  clock.advance(1100ms);
  CHECK(other.port == port_of(0));
  clock.advance(10s);
  other.finish();
  FakeExchange& late = send();
  SUBCASE("it ends") { poll.finish(); }
  SUBCASE("it does not") { clock.advance(4s); }
  clock.advance(100ms);
  const FakeExchange& next = send();
  CHECK((!is_signalled(0) && next.port == 0));
  late.finish();
  clock.advance(100ms);
  CHECK((is_signalled(0) && next.port == port_of(1)));
}

TEST_CASE_FIXTURE(ExposedRig, "beside a long poll, a request has the time that others have needed") {
  boot();
  send();
  unit().restart("asked to", 0);
  clock.advance(2s);
  FakeExchange& first = send();
  clock.advance(6s);
  first.finish();
  clock.advance(6900ms);
  CHECK(send().port == port_of(0));
  clock.advance(6s);
  CHECK(!is_signalled(0));
}

TEST_CASE_FIXTURE(ExposedRig, "a stop waits for requests for the drain timeout at most") {
  boot();
  send();
  stop();
  clock.advance(14s);
  CHECK((!is_signalled(0) && send().answer.status == 503));
  clock.advance(1100ms);
  CHECK(status().state == supervise::State::idle);
}

}  // namespace
}  // namespace pillion::routing
