#include "unit/core/fixture.hpp"

namespace pillion::test {
namespace {

struct Durable : CoreFixture {
  Durable() { has_state_dir = true; }
};

#define DURABLE_TEST(name) TEST_CASE_FIXTURE(Durable, name)

DURABLE_TEST("the ack starts at 0, and catches up with Core's token") {
  const Slot& web = server();
  start_from_core(web);
  crash();
  boot();
  CHECK(next_beat().processes[0].ack_token == 0);
  pass();
  CHECK(acked(web));
}

DURABLE_TEST("an endless process that Core started is resumed under its runId, after the lines still owed") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  always(Fate::refused());
  print(web, 1, "owed");
  pass();
  SUBCASE("after a crash") { crash(); }
  SUBCASE("after a shutdown") { shut_down(); }
  fate = {};
  boot();
  print(web, 1, "new");
  pass();
  CHECK(stored(run).front() == "owed 1");
  CHECK(stored(run).back() == "new 1");
  CHECK(shown(web) == "running");
}

DURABLE_TEST("lines that a Pillion without Core stored meanwhile join no run") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  always(Fate::refused());
  print(web, 1, "owed");
  shut_down();
  print(web, 2, "local");
  fate = {};
  boot();
  print(web, 1, "new");
  pass();
  const Texts lines = stored(run);
  REQUIRE(lines.size() == 3);
  CHECK(lines[0] == "owed 1");
  CHECK(lines[1].starts_with("[pillion] stopped"));
  CHECK(lines[2] == "new 1");
}

DURABLE_TEST("an endless process that was stopped, or that ended, is not resumed") {
  const Slot& web = server();
  start_from_core(web);
  web.launcher.last().stop_delay = 1min;
  SUBCASE("by Core") { press_stop(web); }
  SUBCASE("by the CLI") { web.process->order(Want::stop, Origin::cli); }
  SUBCASE("by itself") { web.launcher.last().exit(0); }
  pass();
  shut_down();
  boot_and_pass();
  CHECK(web.launcher.children.size() == 1);
}

DURABLE_TEST("lines that were sent but never reached the journal lend their numbers to no other") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  web.journal->latency = 1h;
  print(web, 2, "lost");
  pass();
  crash();
  web.journal->flush();
  boot();
  print(web, 2, "new");
  web.journal->flush();
  pass();
  const char* gap =
      "[pillion] dropped 2 lines that could not be kept for Core, less any that it got before the restart";
  CHECK(stored(run) == Texts{"lost 1", "lost 2", gap, "new 1", "new 2"});
}

DURABLE_TEST("a `now` process stays idle if its last command was a stop from Core, but a cron job starts") {
  const Slot& web = server(Start::now);
  Slot& cron = job(Start::now);
  cron.context.wraps_command = true;
  boot_and_pass();
  press_stop(web);
  press_stop(cron);
  pass();
  crash();
  boot_and_pass();
  CHECK(web.state() == State::idle);
  CHECK(is_stopped_by_core(web));
  CHECK(cron.state() == State::running);
}

DURABLE_TEST("a stop that the CLI has overruled is not obeyed again") {
  const Slot& web = server(Start::now);
  boot_and_pass();
  press_stop(web);
  next_beat();
  web.process->order(Want::run, Origin::cli);
  pass();
  crash();
  boot_and_pass();
  CHECK(web.state() == State::running);
}

DURABLE_TEST("a failure is still reported after a restart, until the next start") {
  const Slot& task = job();
  start_from_core(task);
  task.launcher.last().exit(1);
  pass();
  for (int life = 0; life < 2; ++life) {
    crash();
    boot();
    CHECK(next_beat().processes[0].state == sandbox::State::failed);
    pass();
  }
  start_from_core(task);
  CHECK(shown(task) == "running");
}

DURABLE_TEST("an interrupted job is acked as failed and never run again, whenever the crash comes") {
  const Slot& task = job();
  boot_and_pass();
  for (Duration delay = 0ms; delay < 70ms; delay += 1ms) {
    const std::size_t before = task.launcher.children.size();
    const auto run = press_start(task);
    const std::size_t sent = beats.size();
    run_until([&] { return beats.size() > sent; }, 5s, 1ms);
    clock.advance(delay);
    const bool had_begun = task.launcher.children.size() > before;
    crash();
    boot_and_pass();
    CHECK(acked(task));
    CHECK(task.launcher.children.size() == before + 1);
    CHECK(outcome(run) == (had_begun ? "failed" : "running"));
    task.process->order(Want::stop, Origin::cli);
    pass();
  }
}

DURABLE_TEST("a success that Core has heard of does not turn into a failure") {
  const Slot& task = job();
  const auto run = start_from_core(task);
  task.journal->latency = 300ms;
  task.launcher.last().exit(0);
  run_until([&] { return outcome(run) == "idle"; });
  crash();
  boot_and_pass();
  CHECK(outcome(run) == "idle");
}

DURABLE_TEST("a start whose spawn failed is tried again by the next Pillion, and loses no line") {
  Slot& task = job();
  SUBCASE("with a state directory") {}
  SUBCASE("without") { has_state_dir = false; }
  task.launcher.spawn_error = Error{"no such file", ENOENT};
  const auto run = start_from_core(task);
  crash();
  task.launcher.spawn_error.reset();
  boot_and_pass();
  print(task, 1);
  pass();
  CHECK(stored(run) == Texts{"[pillion] no such file", "line 1"});
}

DURABLE_TEST("when the checkpoint cannot be kept, a job's start fails and an endless process's goes on") {
  Slot& task = job();
  task.context.diagnose_trouble = true;
  const Slot& web = server();
  task.journal->saves_fail = web.journal->saves_fail = true;
  start_from_core(web);
  start_from_core(task);
  clock.advance(1min);
  CHECK(shown(web) == "running");
  CHECK(shown(task) == "failed");
  CHECK_FALSE(acked(task));
  CHECK(log.count("no space left") == 1);
  task.journal->saves_fail = false;
  pass();
  CHECK(task.launcher.children.size() == 1);
}

DURABLE_TEST("a start that the last Pillion asked for does not spawn in the next") {
  give_credentials();
  const Slot& task = job();
  boot_and_pass();
  task.process->order(Want::run, Origin::cli);
  print(task, 1);
  run_until([&] { return latest_run(task) != 0; }, 5s, 1ms);
  crash();
  boot_and_pass();
  CHECK(task.launcher.children.size() == 1);
  CHECK(outcome(latest_run(task)) == "failed");
  CHECK(stored(latest_run(task)) == Texts{"line 1"});
}

DURABLE_TEST("a Core that was reset meanwhile takes the resumed run's runId away") {
  const Slot& web = server();
  start_from_core(web);
  crash();
  network.core.database = {};
  boot_and_pass();
  CHECK(client->health_of(*web.process).lines_stay_local);
}

DURABLE_TEST("an unreadable checkpoint is said to be so, and the process begins afresh") {
  const Slot& web = server(Start::now);
  web.journal->saved["core"] = R"({"ack":1,"cur)";
  boot_and_pass();
  CHECK(log.count("cannot be read") == 1);
  CHECK(shown(web) == "running");
}

DURABLE_TEST("a job that outlived the sidecar is taken up with its ack, its runId and its lines") {
  const Slot& task = job();
  const auto run = start_from_core(task);
  print(task, 1, "before");
  pass();
  lose_sidecar();
  print(task, 1, "between");
  std::string expected = "running";
  SUBCASE("still running") {}
  SUBCASE("over by now") {
    task.launcher.last().exit(0);
    expected = "idle";
  }
  pass();
  boot();
  CHECK(next_beat().processes[0].ack_token == 1);
  CHECK(outcome(run) == expected);
  pass();
  CHECK(stored(run).at(1) == "between 1");
  CHECK(task.launcher.children.size() == 1);
}

DURABLE_TEST("a stop that came while the sidecar was away is obeyed") {
  const Slot& task = job(Start::now);
  boot_and_pass();
  lose_sidecar();
  press_stop(task);
  boot_and_pass();
  CHECK(task.state() == State::idle);
}

}  // namespace
}  // namespace pillion::test
