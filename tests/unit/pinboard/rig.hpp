#pragma once

#include <doctest/doctest.h>

#include "support/captured_log.hpp"
#include "support/fake_fleet.hpp"

namespace pillion::test {

/// One worker and its Pinboard, with a lease of 15 s.
struct Rig {
  void boot() {
    worker.boot();
    clock.advance(100ms);
  }

  /// A user's request, through Pinboard's placement. It stays open.
  std::shared_ptr<FakeExchange> open(const std::string& id, bool stream = false) {
    const auto placed = model.place("/threads", id, clock.now());
    REQUIRE(placed);
    auto exchange = worker.receive("/threads/" + percent_encode(id) + "/x", (*placed)->worker.secret);
    exchange->is_stream = stream;
    clock.advance(10ms);
    return exchange;
  }

  /// 200 if it reached the child, and otherwise Pillion's own status.
  int get(const std::string& id) { return status_of(*open(id)); }

  /// Past Pinboard's placement, with the latest session's secret.
  int get_directly(const std::string& target) {
    const auto exchange = worker.receive(target, session().worker.secret);
    clock.advance(10ms);
    return status_of(*exchange);
  }

  static int status_of(FakeExchange& exchange) {
    exchange.finish();
    return exchange.port != 0 ? 200 : exchange.answer.status;
  }

  void cut_off() {
    worker.registry.outward = [] { return std::nullopt; };
  }
  void reconnect() {
    worker.registry.outward = [] { return 1ms; };
  }

  /// Moves the clock to this long after the latest successful call was sent.
  void advance_to_lease_age(Duration age) { clock.advance(age - *health().lease_age); }

  std::vector<std::string> bodies(std::string_view path) const {
    std::vector<std::string> found;
    for (const http::Request& call : worker.registry.sent) {
      if (call.target == path) found.push_back(call.body);
    }
    return found;
  }
  std::vector<std::string> registrations() const { return bodies("/registry/register"); }
  std::vector<std::string> renewals() const { return bodies("/registry/heartbeat"); }

  const sandbox::Session& session() const { return model.sessions().back(); }
  pinboard::Health health() const { return worker.agent->health(); }
  supervise::Unit& process() { return *worker.unit; }
  std::size_t children() const { return worker.launcher.children.size(); }

  CapturedLog log;
  FakeScheduler clock;
  sandbox::PinboardModel model;
  FakeWorker worker{clock, model, "w1"};
};

}  // namespace pillion::test
