#include <doctest/doctest.h>

#include "support/table_rig.hpp"

namespace pillion::supervise {
namespace {

struct CopiesRig : TableRig {
  void boot() {
    apply({spec});
    clock.advance(2s);
  }
  void reload(const std::string& release) {
    spec.env = {{"RELEASE", release}};
    apply({spec});
  }
  /// From now on, the children of this release die at once.
  void break_release(const std::string& release) {
    launcher.on_launch = [release](test::FakeChild& child) {
      if (child.spec.env.contains("RELEASE") && child.spec.env.at("RELEASE") == release) child.exit(1, 20ms);
    };
  }
  Process& web() const { return *table.find("web"); }
  test::FakeChild& child(std::size_t index) const { return *launcher.children.at(index); }

  /// The copy of each living child, oldest first.
  std::vector<unsigned> living() const {
    std::vector<unsigned> numbers;
    for (const auto& one : launcher.children) {
      if (one->alive) numbers.push_back(one->instance.copy);
    }
    return numbers;
  }

  config::Process spec{.name = "web", .restart = config::Restart::on_failure, .replicas = 3};
};

using Copies = std::vector<unsigned>;

TEST_CASE_FIXTURE(CopiesRig, "each copy has its number, its port and its own back-off") {
  spec.port = 8000;
  boot();
  CHECK(living() == Copies{1, 2, 3});
  CHECK((child(2).instance.port == 8002 && child(2).instance.label == "3"));
  child(1).exit(1);
  clock.settle();
  launcher.last().exit(1);
  clock.advance(100ms);
  CHECK(living() == Copies{1, 3});
  CHECK((status("web").ready && !status("web").all_ready));
  child(0).exit(1);
  clock.settle();
  CHECK(living() == Copies{3, 1});
}

TEST_CASE_FIXTURE(CopiesRig, "a change of the count touches no other copy, and takes the highest") {
  boot();
  const auto set_count = [this](unsigned count, bool by_file) {
    spec.replicas = by_file ? count : spec.replicas;
    by_file ? void(apply({spec})) : web().scale(count);
    clock.advance(2s);
  };
  for (const bool by_file : {false, true}) {
    set_count(5, by_file);
    CHECK(living() == Copies{1, 2, 3, 4, 5});
    set_count(1, by_file);
    CHECK((living() == Copies{1} && child(0).signals.empty() && child(0).instance.label.empty()));
  }
  CHECK(status("web").restarts == 0);
}

TEST_CASE_FIXTURE(CopiesRig, "a scale lasts through a reload, until the file's own count changes") {
  boot();
  web().scale(0);
  reload("2");
  clock.advance(5s);
  CHECK((living().empty() && status("web").detail == "scaled to 0" && status("web").state == State::running));
  spec.replicas = 2;
  boot();
  CHECK(living() == Copies{1, 2});
}

TEST_CASE_FIXTURE(CopiesRig, "a number is given again only once its last child is gone") {
  boot();
  child(2).stop_delay = 5s;
  web().scale(2);
  web().scale(3);
  clock.advance(4s);
  CHECK(launcher.children.size() == 3);
  clock.advance(2s);
  CHECK(living() == Copies{1, 2, 3});
}

TEST_CASE_FIXTURE(CopiesRig, "a job has ended when all its copies have, and has failed if one has") {
  spec.type = config::ProcessType::progressive;
  spec.restart = config::Restart::never;
  boot();
  child(1).exit(7);
  child(0).exit(0, 1s);
  clock.advance(2s);
  web().order(Want::run, Origin::cli);
  web().scale(1);
  clock.settle();
  CHECK((status("web").state == State::running && living() == Copies{3}));
  child(2).exit(0);
  clock.settle();
  CHECK((status("web").state == State::failed && status("web").exit_code == 7));
  CHECK(launcher.children.size() == 3);
}

TEST_CASE_FIXTURE(CopiesRig, "what comes after a process waits for all its copies") {
  spec.ready = config::Probe{};
  apply({spec, {.name = "next", .after = {"web"}}});
  child(0).notify_ready();
  child(2).notify_ready();
  clock.advance(1s);
  CHECK((status("web").ready && status("next").phase == Phase::waiting));
  child(1).notify_ready();
  clock.settle();
  CHECK(status("next").phase == Phase::alive);
}

TEST_CASE_FIXTURE(CopiesRig, "one copy is stopped, started and restarted alone") {
  boot();
  web().set_stopped(2, true);
  web().restart("asked to", 3);
  clock.advance(1min);
  CHECK((living() == Copies{1, 3} && child(0).alive && !child(2).alive));
  SUBCASE("by its number") { web().set_stopped(2, false); }
  SUBCASE("with the rest") { web().order(Want::run, Origin::core); }
  clock.settle();
  CHECK(living() == Copies{1, 3, 2});
}

TEST_CASE_FIXTURE(CopiesRig, "a restart replaces one copy at a time") {
  std::size_t fewest = 2;
  SUBCASE("stop-first") {}
  SUBCASE("start-first") {
    spec.replace = config::Replace::start_first;
    fewest = 3;
  }
  boot();
  web().restart("asked to", 0);
  for (int step = 0; step < 400; ++step) {
    clock.advance(10ms);
    REQUIRE((launcher.alive() >= fewest && launcher.alive() <= fewest + 1));
  }
  CHECK((launcher.children.size() == 6 && living() == Copies{1, 2, 3} && !child(2).alive));
  CHECK((!status("web").is_restarting() && status("web").restarts == 3 && status("web").run.number == 1));
}

TEST_CASE_FIXTURE(CopiesRig,
                  "a restart halts at the first failure, and the others keep the settings that work") {
  reload("1");
  break_release("2");
  for (int attempt = 0; attempt < 2; ++attempt) {
    reload("2");
    clock.advance(10s);
    CHECK(status("web").restart_error.starts_with("the new web.1 failed: exited with status 1"));
    CHECK((child(1).alive && child(2).alive));
  }
  child(2).exit(1);
  clock.settle();
  CHECK(launcher.last().spec.env.at("RELEASE") == "1");
  reload("1");
  clock.advance(5s);
  CHECK((status("web").all_ready && child(1).alive));
}

TEST_CASE_FIXTURE(CopiesRig, "with start-first the old child serves on, and a timeout is not readiness") {
  spec.replicas = 1;
  spec.replace = config::Replace::start_first;
  spec.ready = config::Probe{};
  boot();
  child(0).notify_ready();
  std::string why = "the new web was not ready within 1m";
  SUBCASE("it never gets ready") {}
  SUBCASE("it dies") {
    break_release("2");
    why = "the new web failed: exited with status 1 after 20ms";
  }
  reload("2");
  clock.advance(5min);
  CHECK(status("web").restart_error == why);
  CHECK((launcher.children.size() == 2 && child(0).signals.empty() && !child(1).alive));
  CHECK((status("web").ready && status("web").pid == child(0).pid));
}

TEST_CASE_FIXTURE(CopiesRig, "a restart during a trial is not halted by that trial") {
  spec.replace = config::Replace::start_first;
  boot();
  launcher.on_launch = [this](test::FakeChild& made) {
    if (launcher.children.size() == 4) made.exit(1, 500ms);
  };
  web().restart("asked to", 0);
  clock.advance(100ms);
  web().restart("asked to", 0);
  clock.advance(10s);
  CHECK((status("web").restart_error.empty() && launcher.children.size() == 7 && launcher.alive() == 3));
}

TEST_CASE_FIXTURE(CopiesRig, "ports that move onto each other are replaced all at once") {
  spec.port = 8000;
  boot();
  launcher.on_launch = [this](test::FakeChild&) {
    CHECK(!(child(0).alive || child(1).alive || child(2).alive));
  };
  spec.port = 8001;
  boot();
  CHECK((living() == Copies{1, 2, 3} && launcher.last().instance.port == 8003));
}

TEST_CASE_FIXTURE(CopiesRig, "a stop in the middle of a restart ends every child") {
  spec.replace = config::Replace::start_first;
  boot();
  web().restart("asked to", 0);
  clock.advance(1500ms);
  web().order(Want::stop, Origin::core);
  clock.advance(1min);
  CHECK((living().empty() && status("web").state == State::idle && clock.idle()));
}

TEST_CASE_FIXTURE(CopiesRig,
                  "no copy stays on old settings after a halted reload is undone, or it was stopped") {
  spec.replace = config::Replace::start_first;
  reload("1");
  clock.advance(2s);
  break_release("2");
  reload("2");
  clock.advance(2s);
  web().set_stopped(3, true);
  SUBCASE("undone") { reload("1"); }
  SUBCASE("mended") { reload("3"); }
  clock.advance(10s);
  CHECK(apply({spec}).changed.empty());
  web().set_stopped(3, false);
  CHECK(launcher.last().spec.env == spec.env);
}

TEST_CASE_FIXTURE(CopiesRig, "a new copy that dies while others are being replaced halts the restart") {
  spec.replace = config::Replace::start_first;
  boot();
  web().restart("asked to", 0);
  launcher.last().exit(1, 1500ms);
  clock.advance(10s);
  CHECK(status("web").restart_error.starts_with("the new web.1 failed"));
  CHECK((child(1).alive && child(2).alive && launcher.alive() == 3));
}

TEST_CASE_FIXTURE(CopiesRig, "a copy that was stopping when the restart halted comes back as it was") {
  reload("1");
  child(1).stop_delay = 2s;
  reload("2");
  launcher.last().exit(1, 1500ms);
  clock.advance(10s);
  CHECK((launcher.last().instance.copy == 2 && launcher.last().spec.env.at("RELEASE") == "1"));
}

TEST_CASE_FIXTURE(CopiesRig, "an old copy that crashes during another's trial is back at once, as it was") {
  spec.ready = config::Probe{};
  reload("1");
  for (const auto& one : launcher.children) one->notify_ready();
  reload("2");
  child(1).exit(1);
  clock.advance(100ms);
  CHECK((living() == Copies{3, 1, 2} && launcher.last().spec.env.at("RELEASE") == "1"));
}

TEST_CASE_FIXTURE(CopiesRig,
                  "a job has not succeeded if a copy was stopped, and no restart repeats one that has") {
  spec.type = config::ProcessType::progressive;
  spec.replicas = 2;
  boot();
  SUBCASE("stopped") {
    web().set_stopped(2, true);
    child(0).exit(0, 1s);
    clock.advance(2s);
    CHECK((status("web").state == State::idle && !status("web").has_succeeded()));
  }
  SUBCASE("restarted") {
    child(0).stop_delay = 2s;
    web().restart("asked to", 0);
    child(1).exit(0, 1s);
    clock.advance(10s);
    CHECK((living() == Copies{1} && launcher.children.size() == 3));
  }
}

}  // namespace
}  // namespace pillion::supervise
