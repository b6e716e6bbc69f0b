#pragma once

#include <doctest/doctest.h>

#include <set>

#include "base/overloaded.hpp"
#include "instances/hosting.hpp"
#include "support/captured_log.hpp"
#include "support/fake_launcher.hpp"
#include "support/fake_output.hpp"
#include "support/fake_scheduler.hpp"

namespace pillion::test {

using supervise::Gate;
using supervise::Want;

/// A running process with its Host, under a fence that is far away.
struct HostRig {
  static instances::Id id(const std::string& name) {
    return instances::Id::parse("/threads/" + name).value();
  }

  void boot() {
    unit.emplace(context, spec, output).set_gate(Gate::open);
    host = instances::make_host(context, *unit);
    host->listen([this](const instances::Report& report) {
      std::visit(
          Overloaded{[this](const instances::Inventory& news) { inventory = news; },
                     [this](const instances::Opened& news) { ports[news.id] = news.port; },
                     [this](const instances::Gone& news) { gone.insert(news.ids.begin(), news.ids.end()); }},
          report);
    });
    unit->order(Want::run, supervise::Origin::pillion);
    order(instances::Fence{clock.now() + 1h, clock.now() + 2h, "session"});
  }

  void order(instances::Order order) {
    host->order(std::move(order));
    clock.advance(50ms);
  }
  void open(const std::string& name) {
    gone.erase(id(name));
    order(instances::Open{id(name)});
  }
  void evict(const std::string& name) { order(instances::Evict{{id(name)}, clock.now() + 4s}); }
  bool is_gone(const std::string& name) const { return gone.contains(id(name)); }
  const supervise::Status& status() const { return unit->status(); }

  CapturedLog log;
  FakeScheduler clock;
  FakeLauncher launcher{clock};
  FakeOutput output;
  supervise::Context context{.scheduler = clock, .launcher = launcher, .drain_timeout = 15s};
  config::Process spec{.name = "app", .namespaces = {"/threads"}};
  std::optional<supervise::Unit> unit;
  std::unique_ptr<instances::Host> host;

  instances::Inventory inventory;
  std::map<instances::Id, std::uint16_t> ports;
  std::set<instances::Id> gone;
};

}  // namespace pillion::test
