#include "unit/core/fixture.hpp"

namespace pillion::test {
namespace {

struct CronFixture : CoreFixture {
  Slot& cron = job(Start::now);

  /// One `pillion run` of a job that lasts 1 ms. Gives how long Pillion outlived it.
  Duration night(int exit_code) {
    cron.context.wraps_command = true;
    boot();
    print(cron, 2);
    cron.launcher.last().exit(exit_code, 1ms);
    clock.advance(1ms);
    const Instant ended = clock.now();
    shut_down(true);
    return clock.now() - ended;
  }
};

TEST_CASE_FIXTURE(CronFixture, "with credentials, each night has its own execution, output and outcome") {
  give_credentials();
  SUBCASE("with no state directory") {}
  SUBCASE("with one") { has_state_dir = true; }
  std::vector<std::int64_t> runs;
  for (const int exit_code : {1, 0, 2, 0}) {
    CHECK(night(exit_code) < 500ms);
    runs.push_back(latest_run(cron));
    CHECK(stored(runs.back()) ==
          Texts{"line 1", "line 2", format("[pillion] exited with status {} after 1ms", exit_code)});
    CHECK(acked(cron));
    clock.advance(24h);
  }
  CHECK(cron.launcher.children.size() == 4);
  for (std::size_t at = 0; at < runs.size(); ++at)
    CHECK(outcome(runs[at]) == (at % 2 == 0 ? "failed" : "idle"));
  CHECK(log.lines().empty());
}

TEST_CASE_FIXTURE(CronFixture, "without credentials, a cron job ends at once and quietly") {
  CHECK(night(0) <= 10ms);
  CHECK(shown(cron) == "idle");
  CHECK(log.lines().empty());
}

TEST_CASE_FIXTURE(CronFixture,
                  "a command left from the day does not keep the night's job from its execution") {
  give_credentials();
  night(0);
  SUBCASE("a start") { press_start(cron); }
  SUBCASE("a stop") { press_stop(cron); }
  night(1);
  CHECK(cron.launcher.children.size() == 2);
  CHECK(in_core(cron)->executions.size() == 3);
  CHECK(outcome(latest_run(cron)) == "failed");
  CHECK(stored(latest_run(cron)).size() == 3);
}

TEST_CASE_FIXTURE(CronFixture, "a cron job does not wait for a Core that is down") {
  give_credentials();
  always(Fate::refused());
  CHECK(night(0) <= 20ms);
  CHECK(log.count("3 lines did not reach Core") == 1);
}

TEST_CASE_FIXTURE(CronFixture, "nights that Core missed get their executions later, in order") {
  give_credentials();
  has_state_dir = true;
  night(1);
  always(Fate::refused());
  for (const int exit_code : {0, 2, 0}) night(exit_code);
  fate = {};
  night(3);
  Texts records;
  for (const sandbox::Execution& one : in_core(cron)->executions) {
    if (one.run_id)
      records.push_back(format("{} {}", outcome(*one.run_id), stored(*one.run_id).at(2).substr(22, 8)));
  }
  CHECK(records ==
        Texts{"failed status 1", "idle status 0", "failed status 2", "idle status 0", "failed status 3"});
}

TEST_CASE_FIXTURE(CronFixture, "a night on which the login is refused leaves the last failure alone") {
  give_credentials();
  SUBCASE("with no state directory") {}
  SUBCASE("with one") { has_state_dir = true; }
  night(1);
  network.core.options.operator_password = "changed";
  CHECK(night(0) < 500ms);
  CHECK(shown(cron) == "failed");
}

TEST_CASE_FIXTURE(CronFixture, "past the bound the oldest runs are dropped, and counted") {
  give_credentials();
  has_state_dir = true;
  always(Fate::refused());
  for (std::size_t count = 0; count < core::RunBinder::most_owed + 2; ++count) night(0);
  fate = {};
  night(1);
  CHECK(in_core(cron)->executions.size() == 1 + core::RunBinder::most_owed);
  CHECK(stored(latest_run(cron)).front().contains("no record of 3 earlier runs"));
  CHECK(shown(cron) == "failed");
}

CORE_TEST("the run is opened before it is first reported, and never while a command is unacked") {
  give_credentials();
  const Slot& task = job(Start::now);
  network.core.beat({.worker_name = "worker", .processes = {{.name = "job"}}}, clock.wall_time());
  press_stop(task);
  network.arriving = [&](const http::Request& request) {
    if (request.method != "PUT") return;
    CHECK(acked(task));
    for (const Sent& beat : beats) CHECK(beat.processes[0].state == sandbox::State::idle);
  };
  boot_and_pass();
  CHECK(called("/desired-state") == 1);
  CHECK(shown(task) == "running");
}

CORE_TEST("after a timeout, a beat is looked at before asking again") {
  give_credentials();
  const Slot& task = job(Start::now);
  Fate first = Fate::reply_lost();
  SUBCASE("Core had acted") {}
  SUBCASE("it had not") { first = Fate::request_lost(); }
  fate = [&](const http::Request& request) {
    return request.method == "PUT" && called("/desired-state") == 1 ? first : Fate{};
  };
  boot();
  task.launcher.last().exit(0);
  clock.advance(1min);
  CHECK(in_core(task)->executions.size() == 2);
  CHECK(task.launcher.children.size() == 1);
  CHECK(stored(latest_run(task)).size() == 1);
}

CORE_TEST("an operator's start after an outage runs the job, though its last run has no name yet") {
  give_credentials();
  const Slot& task = job(Start::now);
  network.core.beat({.worker_name = "worker", .processes = {{.name = "job"}}}, clock.wall_time());
  SUBCASE("with no state directory") {}
  SUBCASE("with one") { has_state_dir = true; }
  always(Fate::refused());
  boot();
  task.launcher.last().exit(0);
  clock.advance(1h);
  fate = {};
  start_from_core(task);
  CHECK(task.launcher.children.size() == 2);
}

CORE_TEST("a run from the CLI gets an execution of its own, and leaves the last one's failure alone") {
  give_credentials();
  const Slot& task = job();
  const auto first = start_from_core(task);
  task.launcher.last().exit(1);
  clock.advance(1ms);
  task.process->order(Want::run, Origin::cli);
  print(task, 1);
  pass();
  CHECK(outcome(first) == "failed");
  CHECK(outcome(latest_run(task)) == "running");
  CHECK(stored(latest_run(task)) == Texts{"line 1"});
}

CORE_TEST("a wrong password is told once, hardly tried again, and does not hold back `running`") {
  give_credentials();
  network.core.options.operator_password = "changed";
  const Slot& web = server(Start::now);
  boot_and_pass();
  CHECK(shown(web) == "running");
  print(web, 1);
  clock.advance(1h);
  CHECK(called("/login") <= 7);
  CHECK(log.count("cannot log in to Core as operator") == 1);

  network.core.options.operator_password = options.config.operator_password.value;
  clock.advance(2h);
  CHECK(stored(latest_run(web)) == Texts{"line 1"});
}

CORE_TEST("an operator API that keeps failing does not hold back `running` either") {
  give_credentials();
  const Slot& web = server(Start::now);
  fate = [](const http::Request& request) { return request.method == "PUT" ? Fate::answer(403) : Fate{}; };
  boot_and_pass();
  CHECK(shown(web) == "running");
  clock.advance(10min);
  CHECK(called("/desired-state") <= 10);
  CHECK(log.count("cannot open a run") == 1);
}

CORE_TEST("an expired session is renewed without a word") {
  give_credentials();
  const Slot& task = job(Start::now);
  boot_and_pass();
  task.launcher.last().exit(0);
  clock.freeze_for(13h);
  pass();
  task.process->order(Want::run, Origin::cli);
  pass();
  CHECK(in_core(task)->executions.size() == 3);
  CHECK(log.lines().empty());
}

CORE_TEST("a thousand processes open their runs within seconds, while the beats go on") {
  give_credentials();
  for (int number = 0; number < 1000; ++number) server(Start::now, format("p{}", number));
  fate = [](const http::Request& request) { return is_beat(request) ? Fate{.back = 200ms} : Fate{}; };
  boot();
  clock.advance(4s);
  CHECK(std::ranges::all_of(slots,
                            [&](const Slot& slot) { return latest_run(slot) && shown(slot) == "running"; }));
  CHECK(calls.size() == 1012);  // A login, an empty listing, one of ten pages, and the starts.
  for (std::size_t at = 1; at < beats.size(); ++at) CHECK(beats[at].at - beats[at - 1].at < 1s);
}

CORE_TEST("without credentials, the newest lines wait for a start while the child runs") {
  const Slot& task = job(Start::now);
  boot_and_pass();
  print(task, 2);
  CHECK(task.journal->newest_limit == 1U << 20U);
  const auto run = start_from_core(task);
  CHECK(stored(run) == Texts{"line 1", "line 2"});
  CHECK(task.journal->newest_limit == 0);
  CHECK(task.launcher.children.size() == 1);
}

CORE_TEST("the limit on lines without a run spares those of an earlier run") {
  const Slot& task = job();
  start_from_core(task);
  always(Fate::refused());
  task.launcher.last().exit(0);
  pass();
  task.process->order(Want::run, Origin::cli);
  CHECK(task.journal->newest_limit == 0);
  fate = {};
  pass();
  CHECK(task.journal->newest_limit > 0);
}

CORE_TEST("lines of a run that ended with no name are released, and join no later run") {
  const Slot& task = job(Start::now);
  boot_and_pass();
  print(task, 2);
  task.launcher.last().exit(0);
  pass();
  CHECK(task.journal->released() == 3);
  CHECK(stored(start_from_core(task)).empty());
}

CORE_TEST("an endless process takes a runId that an idle reply names, and numbers on above what was sent") {
  Slot& web = server();
  const auto run = start_from_core(web);
  print(web, 1, "before");
  pass();
  crash();
  web.spec.start = Start::now;
  boot();
  print(web, 1, "after");
  pass();
  CHECK(stored(run) == Texts{"before 1", "after 1"});
}

CORE_TEST("a job does not take the runId of an earlier execution") {
  Slot& task = job();
  start_from_core(task);
  crash();
  task.spec.start = Start::now;
  boot_and_pass();
  CHECK_FALSE(client->health_of(*task.process).run_id);
}

CORE_TEST("that lines stay local is said once: on a terminal, or when an endless process has run 10 s") {
  const Slot& web = server(Start::now);
  job(Start::now);
  std::string expected = "the lines of web stay local";
  SUBCASE("on a terminal") {
    options.on_terminal = true;
    boot_and_pass();
    expected = "the lines of job, web stay local";
  }
  SUBCASE("otherwise") {
    boot();
    clock.advance(9s);
    CHECK(log.lines().empty());
    pass();
  }
  CHECK(log.count(expected) == 1);
  clock.advance(1h);
  CHECK(log.lines().size() == 1);
  CHECK(client->health_of(*web.process).lines_stay_local);
}

CORE_TEST("a stop in the very first reply leaves a self-started job alone, but a later one stops it") {
  const Slot& task = job(Start::now);
  const Slot& web = server(Start::now);
  boot_and_pass();
  crash();
  press_stop(task);
  press_stop(web);
  boot_and_pass();
  CHECK(task.state() == State::running);
  CHECK(acked(task));
  CHECK(web.state() == State::idle);
  press_stop(task);
  pass();
  CHECK(task.state() == State::idle);
}

}  // namespace
}  // namespace pillion::test
