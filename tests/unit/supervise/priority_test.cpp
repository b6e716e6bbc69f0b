#include <doctest/doctest.h>

#include "base/text.hpp"
#include "support/table_rig.hpp"

namespace pillion::supervise {
namespace {

struct PriorityRig : TableRig {
  PriorityRig() {
    launcher.on_launch = [](test::FakeChild& child) { child.stop_delay = 1s; };
  }

  /// In the order of their spawns.
  std::string names(bool only_signalled = false) const {
    std::vector<std::string> found;
    for (const auto& child : launcher.children) {
      if (!only_signalled || (child->alive && !child->signals.empty())) found.push_back(child->spec.name);
    }
    return join(found, " ");
  }

  /// Who is being stopped in each second of a shutdown.
  std::string shut_down() {
    bool is_over = false;
    table.freeze();
    table.stop_all([&] { is_over = true; });
    std::vector<std::string> steps;
    for (clock.settle(); !is_over && steps.size() < 10; clock.advance(1s)) steps.push_back(names(true));
    return join(steps, ", ");
  }
};

}  // namespace

TEST_CASE_FIXTURE(PriorityRig, "a lower priority is spawned first, with no wait, and stopped last") {
  apply({{.name = "last", .priority = 1000},
         {.name = "b"},
         {.name = "a", .priority = 999},
         {.name = "unready", .ready = config::Probe{}, .priority = -1},
         {.name = "idle", .start = config::Start::on_command, .priority = 5}});
  CHECK(names() == "unready b a last");
  CHECK(shut_down() == "last, b a, unready");
}

TEST_CASE_FIXTURE(PriorityRig, "`after` wins where a priority contradicts it") {
  apply({{.name = "web", .after = {"db"}, .priority = 1},
         {.name = "db", .priority = 9},
         {.name = "cache", .priority = 5}});
  CHECK(names() == "cache db web");
  CHECK(shut_down() == "cache, web, db");
}

TEST_CASE_FIXTURE(PriorityRig, "a new priority restarts nothing, and counts at the shutdown") {
  apply({{.name = "a", .priority = 1}, {.name = "b", .priority = 2}});
  apply({{.name = "a", .priority = 3}, {.name = "b", .priority = 2}});
  clock.advance(5s);
  CHECK(names() == "a b");
  CHECK(shut_down() == "a, b");
}

TEST_CASE_FIXTURE(PriorityRig, "a kill ends the wait for higher priorities") {
  apply({{.name = "a", .priority = 1}, {.name = "b", .priority = 2}});
  bool is_over = false;
  table.stop_all([&] { is_over = true; });
  table.kill_all("asked twice");
  clock.settle();
  CHECK(is_over);
}

}  // namespace pillion::supervise
