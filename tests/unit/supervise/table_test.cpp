#include <doctest/doctest.h>

#include "support/table_rig.hpp"

namespace pillion::supervise {
namespace {

using config::ProcessType;
using Names = std::vector<std::string>;

TEST_CASE_FIXTURE(TableRig, "a change of type replaces the child within the same Unit") {
  apply({{.name = "a"}});
  const Process* before = table.find("a");
  launcher.last().stop_delay = 5s;
  CHECK(apply({{.name = "a", .type = ProcessType::progressive}}).changed == Names{"a"});
  CHECK_FALSE(before->spec().is_job());
  clock.advance(5s);
  CHECK((table.find("a") == before && before->spec().is_job() && launcher.children.size() == 2));
}

TEST_CASE_FIXTURE(TableRig, "a change runs no job again and undoes no stop") {
  config::Process spec{.name = "a", .type = ProcessType::progressive};
  std::size_t children = 1;
  apply({spec});
  SUBCASE("under way") {}
  SUBCASE("succeeded") { launcher.last().exit(0); }
  SUBCASE("stopped") { table.find("a")->order(Want::stop, Origin::cli); }
  SUBCASE("but one that failed gets another try") {
    launcher.last().exit(1);
    children = 2;
  }
  clock.settle();
  spec.dir = "/elsewhere";
  apply({spec});
  CHECK(launcher.children.size() == children);
}

TEST_CASE_FIXTURE(TableRig, "a removed process is forgotten, and follows only its settings when it returns") {
  const config::Process kept{.name = "kept"};
  const config::Process lazy{.name = "lazy", .start = config::Start::on_command};
  apply({kept, lazy});
  table.find("lazy")->order(Want::run, Origin::core);
  SUBCASE("after it has gone") {}
  SUBCASE("while it is stopping") { launcher.last().stop_delay = 5s; }
  apply({kept});
  CHECK(forgotten.empty() == table.is_being_removed("lazy"));
  CHECK(apply({kept, lazy}).added == Names{"lazy"});
  CHECK_FALSE(table.is_being_removed("lazy"));
  clock.advance(1min);
  CHECK(status("lazy").state == State::idle);
}

TEST_CASE_FIXTURE(TableRig, "a shutdown ends though a reload has turned the order round") {
  apply({{.name = "a", .after = {"b"}}, {.name = "b"}});
  launcher.last().stop_delay = 5s;
  apply({{.name = "a", .type = ProcessType::progressive}, {.name = "b", .after = {"a"}}});
  bool stopped = false;
  table.freeze();
  table.stop_all([&] { stopped = true; });
  clock.advance(6s);
  CHECK((stopped && launcher.alive() == 0));
}

TEST_CASE_FIXTURE(TableRig, "a renamed process leaves its port before the new one starts") {
  apply({{.name = "old", .port = 8000}});
  launcher.last().stop_delay = 5s;
  apply({{.name = "new", .port = 8000}, {.name = "unrelated"}});
  CHECK((status("new").awaits_start() && status("unrelated").pid));
  clock.advance(5s);
  CHECK((status("new").pid && launcher.alive() == 2));
}

}  // namespace
}  // namespace pillion::supervise
