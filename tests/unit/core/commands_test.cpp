#include "unit/core/fixture.hpp"

namespace pillion::test {
namespace {

CORE_TEST("a start's ack and its state come in the same beat, however slow the disk") {
  has_state_dir = true;
  const Slot& web = server();
  web.journal->latency = 700ms;
  start_from_core(web);
  pass();
  CHECK(acked(web));
  for (const Sent& beat : beats) {
    CHECK((beat.processes[0].ack_token == 1) == (beat.processes[0].state == sandbox::State::running));
  }
}

CORE_TEST("a run that starts and ends between two beats is recorded with its lines") {
  Slot& task = job();
  task.launcher.on_launch = [&](FakeChild& child) {
    print(task, 1);
    child.exit(3, 1ms);
  };
  const auto run = start_from_core(task);
  next_beat(3);
  CHECK(task.launcher.children.size() == 1);
  CHECK(outcome(run) == "failed");
  CHECK(stored(run) == Texts{"line 1", "[pillion] exited with status 3 after 1ms"});
}

CORE_TEST("a start while running spawns nothing, and later lines go under its runId") {
  const Slot& web = server();
  const auto first = start_from_core(web);
  print(web, 1, "early");
  const auto second = start_from_core(web);
  print(web, 1, "late");
  pass();
  CHECK(web.launcher.children.size() == 1);
  CHECK(acked(web));
  CHECK(stored(first) == Texts{"early 1"});
  CHECK(stored(second) == Texts{"late 1"});
}

CORE_TEST("a stop of an idle process is acked and remembered") {
  const Slot& web = server();
  boot_and_pass();
  press_stop(web);
  pass();
  CHECK(acked(web));
  CHECK(is_stopped_by_core(web));
  web.process->order(Want::run, Origin::cli);
  CHECK_FALSE(is_stopped_by_core(web));
}

CORE_TEST("a start whose spawn fails is tried at regular beats only, and its reason is told once") {
  Slot& task = job();
  const Slot& noisy = server();
  start_from_core(noisy);
  task.launcher.spawn_error = Error{"no such file", ENOENT};
  const auto run = press_start(task);
  next_beat();
  for (int flood = 0; flood < 10; ++flood) {
    print(noisy, 5000);
    next_beat();
  }
  CHECK(task.process->status().run.number == 1);
  clock.advance(10s);
  CHECK(task.process->status().run.number == 3);
  CHECK(stored(run) == Texts{"[pillion] no such file"});
}

CORE_TEST("a newer command replaces a start whose spawn fails") {
  Slot& task = job();
  task.launcher.spawn_error = Error{"no such file", ENOENT};
  start_from_core(task);
  SUBCASE("from Core") { press_stop(task); }
  SUBCASE("from the CLI") { task.process->order(Want::stop, Origin::cli); }
  task.launcher.spawn_error.reset();
  clock.advance(1min);
  CHECK(task.launcher.children.empty());
  CHECK(acked(task));
}

CORE_TEST("a stop from the CLI overrules a start that was deferred before it, but not one that comes after") {
  const Slot& web = server();
  start_from_core(web);
  web.launcher.last().stop_delay = 30s;
  press_stop(web);
  pass();
  State expected = State::idle;
  SUBCASE("before") {
    start_from_core(web);
    web.process->order(Want::stop, Origin::cli);
  }
  SUBCASE("between two") {
    web.process->order(Want::stop, Origin::cli);
    start_from_core(web);
    web.process->order(Want::stop, Origin::cli);
  }
  SUBCASE("after") {
    web.process->order(Want::stop, Origin::cli);
    start_from_core(web);
    expected = State::running;
  }
  clock.advance(1min);
  CHECK(web.state() == expected);
  CHECK(acked(web));
}

CORE_TEST("a start from the CLI stands in for one from Core that is being retried") {
  Slot& task = job();
  task.launcher.spawn_error = Error{"no such file", ENOENT};
  const auto run = start_from_core(task);
  task.launcher.spawn_error.reset();
  task.process->order(Want::run, Origin::cli);
  task.launcher.last().exit(0);
  clock.advance(1min);
  CHECK(task.launcher.children.size() == 1);
  CHECK(outcome(run) == "idle");
}

CORE_TEST("why a start from the CLI failed is no line of the run before") {
  Slot& task = job();
  const auto run = start_from_core(task);
  task.launcher.last().exit(0);
  pass();
  task.launcher.spawn_error = Error{"no such file", ENOENT};
  task.process->order(Want::run, Origin::cli);
  pass();
  CHECK(stored(run).size() == 1);
}

CORE_TEST("a start that a restored Core delivers again reuses no sequence") {
  Slot& task = job();
  task.launcher.spawn_error = Error{"no such file", ENOENT};
  const auto run = start_from_core(task);
  const auto backup = network.core.database;
  start_from_core(task);
  network.core.database = backup;
  task.launcher.spawn_error.reset();
  pass();
  print(task, 1);
  pass();
  CHECK(stored(run) == Texts{"[pillion] no such file", "line 1"});
}

CORE_TEST("one failing process does not hold up another") {
  Slot& task = job();
  const Slot& web = server();
  task.launcher.spawn_error = Error{"no such file", ENOENT};
  boot_and_pass();
  press_start(task);
  start_from_core(web);
  CHECK(shown(web) == "running");
}

CORE_TEST("when Core is reset the ack drops to its token, and the run loses its runId") {
  const Slot& web = server();
  start_from_core(web);
  start_from_core(web);
  network.core.database = {};
  pass();
  CHECK(in_core(web)->ack_token == 0);
  CHECK(client->health_of(*web.process).lines_stay_local);
  print(web, 1);
  const auto run = start_from_core(web);
  pass();
  CHECK(stored(run) == Texts{"line 1"});
}

CORE_TEST("when Core is restored the run keeps a runId that the reply names") {
  const Slot& task = job();
  const auto run = start_from_core(task);
  const auto backup = network.core.database;
  always(Fate::answer(200, R"({"processes":[{"name":"job","desiredState":"idle","desiredToken":9}]})"));
  pass();
  fate = {};
  network.core.database = backup;
  print(task, 1);
  pass();
  CHECK(in_core(task)->ack_token == 1);
  CHECK(client->health_of(*task.process).run_id == run);
}

CORE_TEST("a process that is added later is reported at once, and no beat goes without one") {
  boot_and_pass();
  CHECK(beats.empty());
  add(server(Start::now));
  clock.advance(100ms);
  CHECK(shown(slots.front()) == "running");
}

CORE_TEST("a start while a job is being stopped for its timeout is deferred, and then run") {
  Slot& task = job();
  task.spec.timeout = 1min;
  const auto first = start_from_core(task);
  task.launcher.last().stop_delay = 20s;
  clock.advance(1min);
  const auto second = start_from_core(task);
  CHECK_FALSE(acked(task));
  clock.advance(20s);
  CHECK(acked(task));
  CHECK(task.launcher.children.size() == 2);
  CHECK(stored(first).size() == 2);
  CHECK(outcome(second) == "running");
}

CORE_TEST("a removed process goes once Core has its last state and lines, however long Core is down") {
  has_state_dir = true;
  server(Start::now, "other");
  const Slot& web = server();
  const auto run = start_from_core(web);
  SUBCASE("up") {}
  SUBCASE("down") { always(Fate::refused()); }
  print(web, 6000);
  web.process->set_gate(Gate::closed);
  clock.settle();
  bool removed = false;
  client->remove(*web.process, [&] { removed = true; });
  press_start(web);
  clock.advance(1h);
  CHECK(removed == !fate);
  fate = {};
  clock.advance(20s);
  CHECK(removed);
  CHECK(stored(run).size() == 6001);
  CHECK(shown(web) == "idle");
  CHECK(web.launcher.children.size() == 1);
  CHECK(next_beat().processes.size() == 1);
  CHECK(web.journal->saved["core"].empty());
}

CORE_TEST("a process that is put back is not let go of") {
  Slot& web = server();
  start_from_core(web);
  print(web, 3);
  always({.back = 3s});
  next_beat();
  web.process->order(Want::stop, Origin::cli);
  clock.settle();
  bool removed = false;
  client->remove(*web.process, [&] { removed = true; });
  add(web);
  clock.advance(20s);
  CHECK_FALSE(removed);
  CHECK(acked(web));
  CHECK(network.core.log_counts.stored == 4);  // With the line that says how it ended.
}

}  // namespace
}  // namespace pillion::test
