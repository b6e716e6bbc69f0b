#include <doctest/doctest.h>

#include "support/guards_rig.hpp"

namespace pillion::guards {
namespace {

/// The clock begins at 09:00 UTC.
struct ScheduleRig : GuardsRig {
  std::size_t runs() const { return launcher.children.size(); }
  supervise::Unit& job() const { return *table.find("job"); }
  void step_clock(Duration step) {
    clock.step_wall_clock(step);
    guards.clock_stepped();
    clock.advance(1s);
  }

  config::Process spec{.name = "job",
                       .type = config::ProcessType::progressive,
                       .start = config::Start::on_command,
                       .schedule = "@hourly",
                       .timezone = "UTC"};
};

TEST_CASE_FIXTURE(ScheduleRig, "no stop, failure or reload ends a schedule, and a start runs it now") {
  apply({spec});
  clock.advance(59min);
  CHECK((runs() == 0 && job().schedule()->next == "2027-01-15T10:00:00+00:00"));
  clock.advance(1min);
  job().order(supervise::Want::stop, supervise::Origin::core);
  clock.advance(1h);
  launcher.last().exit(1);
  spec.env = {{"RELEASE", "2"}};
  apply({spec});
  CHECK((runs() == 2 && job().schedule()->last_success.empty()));
  job().order(supervise::Want::run, supervise::Origin::cli);
  launcher.last().exit(0);
  clock.advance(1h);
  CHECK((runs() == 4 && job().schedule()->last_success == "2027-01-15T11:00:00+00:00"));
}

TEST_CASE_FIXTURE(ScheduleRig, "a time that meets a run is skipped, or queued once") {
  SUBCASE("skip") { spec.overlap = config::Overlap::skip; }
  SUBCASE("queue") { spec.overlap = config::Overlap::queue; }
  const bool queues = spec.overlap == config::Overlap::queue;
  apply({spec});
  clock.advance(4h + 1min);
  launcher.last().exit(0);
  clock.advance(1min);
  CHECK(runs() == (queues ? 2 : 1));
  CHECK(job().schedule()->skipped == (queues ? 2 : 3));
  CHECK(output.count("skipped the run of 2027-01-15T13:00:00+00:00") == 1);
}

TEST_CASE_FIXTURE(ScheduleRig, "after gates each run") {
  spec.after = {"db"};
  apply({spec, {.name = "db", .start = config::Start::on_command}});
  clock.advance(61min);
  CHECK((runs() == 0 && status("job").detail == "waiting for db (not started)"));
  table.find("db")->order(supervise::Want::run, supervise::Origin::cli);
  clock.advance(1s);
  CHECK(launcher.last().spec.name == "job");
}

TEST_CASE_FIXTURE(ScheduleRig,
                  "of two jobs that are due together, the one that comes after waits each time") {
  config::Process first = spec;
  first.name = "fetch";
  spec.after = {"fetch"};
  launcher.on_launch = [](test::FakeChild& child) { child.exit(0, 1min); };
  apply({spec, first});
  clock.advance(30s);
  for (const std::size_t count : {1, 3, 5}) {
    clock.advance(1h);
    CHECK((runs() == count && launcher.last().spec.name == "fetch"));
  }
}

TEST_CASE_FIXTURE(ScheduleRig, "a clock that was years ahead for a while does not end the schedule") {
  launcher.on_launch = [](test::FakeChild& child) { child.exit(0); };
  apply({spec});
  clock.advance(90min);
  step_clock(24h * 3650);
  CHECK(runs() == 2);
  step_clock(-24h * 3650 - 1h);
  clock.advance(2h);
  CHECK_MESSAGE(runs() == 2, "10:00 has run, and the run at the step stood for 11:00");
  clock.advance(1h);
  CHECK(runs() == 3);
}

TEST_CASE_FIXTURE(ScheduleRig, "a reload moves or ends a schedule, and touches no run") {
  apply({spec});
  clock.advance(61min);
  spec.schedule = "0 3 * * *";
  apply({spec});
  CHECK(job().schedule()->next == "2027-01-16T03:00:00+00:00");
  spec.schedule.clear();
  apply({spec});
  CHECK((job().schedule() == nullptr && launcher.last().signals.empty() && clock.idle()));
}

TEST_CASE_FIXTURE(ScheduleRig,
                  "a server that a reload gives a schedule stops, and runs again once that is undone") {
  apply({{.name = "job"}});
  apply({spec});
  CHECK((runs() == 1 && launcher.alive() == 0));
  apply({{.name = "job"}});
  CHECK(launcher.alive() == 1);
}

TEST_CASE_FIXTURE(ScheduleRig, "a queued run outlasts a change of the schedule") {
  spec.overlap = config::Overlap::queue;
  apply({spec});
  clock.advance(121min);
  spec.schedule = "@yearly";
  apply({spec});
  launcher.last().exit(0);
  clock.advance(1s);
  CHECK(runs() == 2);
}

}  // namespace
}  // namespace pillion::guards
