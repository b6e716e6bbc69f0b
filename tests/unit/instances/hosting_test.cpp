#include "instances/hosting.hpp"

#include <doctest/doctest.h>

#include "support/table_rig.hpp"

namespace pillion::instances {
namespace {

struct HostingRig : supervise::TableRig {
  HostingRig() {
    context.drain_timeout = 15s;
    table.on_change = [this](supervise::Unit& unit) { hosting.follow(unit); };
  }

  std::string served;
  Hosting hosting{context, table,
                  [this](const supervise::Unit& unit, Host&) {
                    served = format("{} {}", unit.spec().name, name_of(unit.spec().instances));
                  },
                  [this](const supervise::Unit&) { served.clear(); }};
};

TEST_CASE_FIXTURE(HostingRig, "the old child keeps its namespaces until it is drained and gone") {
  config::Process spec{.name = "app", .namespaces = {"/rooms"}};
  apply({spec});
  std::string next = "renamed shared";
  SUBCASE("a new name") { spec.name = "renamed"; }
  SUBCASE("another kind") {
    spec.instances = config::Instances::per_id;
    next = "app per-id";
  }
  apply({spec});
  clock.advance(14s);
  CHECK(served == "app shared");
  CHECK(launcher.children[0]->signals.empty());
  table.find("app")->drained(supervise::Proxy::pinboard, 0);
  clock.advance(1s);
  CHECK(served == next);
  CHECK(status(spec.name).ready);
}

TEST_CASE_FIXTURE(HostingRig, "a per-id process can become a plain one") {
  apply({{.name = "app", .namespaces = {"/rooms"}, .instances = config::Instances::per_id}});
  apply({{.name = "app"}});
  table.find("app")->drained(supervise::Proxy::pinboard, 0);
  CHECK((served.empty() && launcher.alive() == 1));
}

}  // namespace
}  // namespace pillion::instances
