// Core's rules for a worker's heartbeat loop, in the order of its documentation.

#include "unit/core/fixture.hpp"

namespace pillion::test {
namespace {

CORE_TEST("a heartbeat goes every few seconds, with a bounded timeout") {
  server();
  boot();
  clock.advance(60s);
  CHECK(beats.size() == 14);
  for (const Sent& beat : beats) CHECK(beat.request.timeout == 5s);
}

CORE_TEST("every request carries the worker's bearer token") {
  server();
  boot();
  next_beat(3);
  for (const Sent& beat : beats) {
    CHECK(sandbox::header(beat.request.headers, "Authorization") == "Bearer sandbox-core-token");
  }
}

CORE_TEST("the next beat is scheduled once the previous one has settled, and two are never in flight") {
  server();
  options.config.request_timeout = 30s;
  fate = [&](const http::Request&) {
    CHECK(network.beats_in_flight == 0);
    return Fate{.back = beats.size() < 3 ? 12s : 1ms};
  };
  boot();
  next_beat(5);
  CHECK(beats[1].at - beats[0].at > 16s);
  CHECK(beats[3].at - beats[2].at > 4s);  // No backlog fires when Core recovers.
  CHECK(beats[4].at - beats[3].at > 4s);
}

CORE_TEST("the startup health probe sends no credential") {
  boot();
  std::optional<Result<>> result;
  client->probe([&](const Result<>& health) { result = health; });
  pass();
  CHECK(result.value().has_value());
  REQUIRE(calls.size() == 1);
  CHECK(calls[0].method + calls[0].target == "GET/api/health");
  CHECK(calls[0].headers.empty());
}

CORE_TEST("the request has the documented shape") {
  server();
  boot_and_pass();
  CHECK(beats[0].request.method + beats[0].request.target == "POST/api/v1/workers/heartbeat");
  CHECK(beats[0].request.body ==
        R"({"workerName":"worker","framework":"unknown","host":"host","heartbeatInterval":5,"processes":[)"
        R"({"name":"web","type":"endless","currentState":"idle","ackToken":0,"runId":null}],"logs":[]})");
}

CORE_TEST("heartbeatInterval is a positive whole number of seconds") {
  server();
  for (const auto& [interval, seconds] : {std::pair{100ms, 1}, {1000ms, 1}, {2500ms, 3}}) {
    options.config.heartbeat_interval = interval;
    boot();
    CHECK(next_beat().interval_seconds == seconds);
    crash();
  }
}

CORE_TEST("every process is sent on every request, including idle ones") {
  server(Start::now);
  job();
  boot();
  next_beat(3);
  for (const Sent& beat : beats) CHECK(beat.processes.size() == 2);
}

CORE_TEST("a token lower than or equal to the acknowledged one is ignored") {
  const Slot& web = server();
  reply("running", 5, R"(,"runId":7)");
  boot_and_pass();
  for (const int token : {5, 4}) {
    reply("stopping", token);
    CHECK(next_beat(2).processes[0].ack_token == 5);
    CHECK(web.state() == State::running);
  }
}

CORE_TEST("running maps to start and stopping to a cooperative stop") {
  const Slot& web = server();
  start_from_core(web);
  CHECK(web.state() == State::running);
  press_stop(web);
  pass();
  CHECK(web.launcher.last().signals.front() == SIGTERM);
  CHECK(shown(web) == "idle");
}

CORE_TEST("idle means no outstanding command, not stop") {
  const Slot& web = server(Start::now);
  reply("idle", 3);
  boot_and_pass();
  CHECK(web.state() == State::running);
  CHECK(beats.back().processes[0].ack_token == 3);
}

CORE_TEST("ackToken advances only after handling succeeds") {
  Slot& web = server();
  web.launcher.spawn_error = Error{"no such file", ENOENT};
  start_from_core(web);
  CHECK(shown(web) == "failed");
  CHECK_FALSE(acked(web));
  web.launcher.spawn_error.reset();
  pass();
  CHECK(shown(web) == "running");
  CHECK(acked(web));
}

CORE_TEST("the assigned runId is echoed on later snapshots and log entries") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  print(web, 1);
  const Sent& beat = next_beat();
  CHECK(beat.request.body.contains(format(R"("ackToken":1,"runId":{}}})", run)));
  CHECK(beat.logs.at(0).run_id == run);
}

CORE_TEST("a start is deferred while the previous execution is stopping, and applied once that is terminal") {
  const Slot& web = server();
  const auto old_run = start_from_core(web);
  web.launcher.last().stop_delay = 30s;
  press_stop(web);
  pass();
  const auto new_run = start_from_core(web);
  print(web, 1, "closing");
  CHECK(next_beat().request.body.contains(format(R"("stopping","ackToken":2,"runId":{})", old_run)));
  CHECK(web.launcher.children.size() == 1);

  clock.advance(30s);
  CHECK(web.launcher.children.size() == 2);
  CHECK(acked(web));
  CHECK(stored(old_run).front() == "closing 1");
  CHECK(client->health_of(*web.process).run_id == new_run);
}

CORE_TEST("a 2xx that is empty, unparseable or without processes is a failed beat") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  print(web, 2, "old");
  press_stop(web);
  std::string body;
  SUBCASE("empty") {}
  SUBCASE("unparseable") {
    body = R"({"processes":[{"name":"web","desiredState":"stopping","desiredToken":2})";
  }
  SUBCASE("without processes") { body = R"({"status":"ok"})"; }
  SUBCASE("with null for them") { body = R"({"processes":null})"; }
  always(Fate::answer(200, body));
  next_beat();
  CHECK_FALSE(client->health().reachable);
  print(web, 1, "new");
  fate = {};
  CHECK(next_beat().processes[0].ack_token == 1);
  CHECK(stored(run) == Texts{"old 1", "old 2", "new 1"});
}

CORE_TEST("unknown fields and unknown desired states are ignored") {
  const Slot& web = server(Start::now);
  reply("paused", 2, R"(,"colour":{"of":["the future"]})");
  boot_and_pass();
  CHECK(client->health().failures == 0);
  CHECK(web.state() == State::running);
  CHECK(beats.back().processes[0].ack_token == 2);
}

CORE_TEST("a runId is sent back as a JSON number with its digits unchanged") {
  const Slot& web = server();
  for (const std::string digits : {"1788012345678901235", "9223372036854775807", "-9223372036854775808"}) {
    reply("running", 1, R"(,"runId":)" + digits);
    boot_and_pass();
    print(web, 1);
    const std::string body = next_beat().request.body;
    CHECK(body.contains(R"("runId":)" + digits + "}"));
    CHECK(body.contains(R"("runId":)" + digits + R"(,"sequence")"));
    crash();
  }
}

CORE_TEST("a log entry has the documented shape, and stderr goes with error") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  web.journal->add("poll completed");
  web.journal->add("oops", logs::Source::err);
  const Sent& beat = next_beat();
  CHECK(beat.request.body.contains(
      format(R"({{"processName":"web","runId":{},"sequence":1,"timestamp":"2027-01-15T08:00:00.000000Z",)"
             R"("source":"stdout","level":"info","message":"poll completed"}})",
             run)));
  CHECK(beat.logs.at(1).line.source + beat.logs.at(1).line.level == "stderrerror");
}

CORE_TEST("sequence numbers increase within a run, from one") {
  const Slot& web = server();
  for (int run = 0; run < 2; ++run) {
    start_from_core(web);
    print(web, 2);
    const Sent& beat = next_beat();
    CHECK(beat.logs.at(0).line.sequence == 1);
    CHECK(beat.logs.at(1).line.sequence == 2);
    press_stop(web);
    pass();
    pass();
  }
}

CORE_TEST("no blank message and no entry without a runId is sent") {
  const Slot& unnamed = server(Start::now, "unnamed");
  const Slot& web = server();
  start_from_core(web);
  print(unnamed, 3);
  for (const char* blank : {"", " \t", "\u00A0\u3000 \u2003\u0085"}) web.journal->add(blank);
  CHECK(next_beat().logs.empty());
}

CORE_TEST("the queue and the batch are bounded") {
  const Slot& web = server();
  start_warm(web);
  web.journal->capacity = 100;
  always(Fate::refused());
  print(web, 12'000);
  CHECK(next_beat().logs.size() == 5000);
  fate = {};
  next_beat(3);
  CHECK(client->health_of(*web.process).lines_sent == warm_up_lines + 5100);
}

CORE_TEST("lines of a failed or rejected request go back to the front of the queue") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  print(web, 2, "old");
  for (const Fate& failure : {Fate::refused(), Fate::answer(401), Fate::answer(503), Fate::reply_lost()}) {
    always(failure);
    next_beat();
  }
  print(web, 1, "new");
  fate = {};
  clock.advance(30s);
  CHECK(stored(run) == Texts{"old 1", "old 2", "new 1"});
  CHECK(network.core.log_counts.conflicting == 0);
}

CORE_TEST("a heartbeat failure never stops a process or ends the loop") {
  const Slot& web = server(Start::now);
  always(Fate::answer(500));
  boot();
  next_beat(100);
  CHECK(web.launcher.last().signals.empty());
  fate = {};
  next_beat();
  CHECK(shown(web) == "running");
}

CORE_TEST("shutdown ends the loop, then makes one heartbeat with the final states and queued logs") {
  const Slot& web = server();
  const auto run = start_from_core(web);
  web.launcher.last().stop_delay = 20s;
  print(web, 1);
  const std::size_t before = beats.size();
  shut_down();
  CHECK(beats.size() == before + 1);
  CHECK(shown(web) == "idle");
  CHECK(stored(run).size() == 2);
  CHECK(stored(run).back().starts_with("[pillion] stopped"));
}

CORE_TEST("commands in the final response are ignored") {
  const Slot& web = server();
  boot_and_pass();
  press_start(web);
  client->last_beat(5s, [] {});
  clock.advance(1min);
  CHECK(beats.size() == 2);
  CHECK(web.launcher.children.empty());
}

CORE_TEST("a failure of the final request is diagnostic only") {
  server();
  boot_and_pass();
  always(Fate::answer(500));
  shut_down();
  CHECK(beats.size() == 2);
  CHECK(log.count("HTTP 500") == 1);
}

CORE_TEST("the final request is bounded by the lesser of the budget and the request timeout") {
  server();
  for (const auto& [budget, bound] : {std::pair{2s, 2s}, {60s, 5s}}) {
    fate = {};
    boot_and_pass();
    always(Fate::request_lost());
    const Instant began = clock.now();
    shut_down(false, budget);
    CHECK(clock.now() - began == bound);
  }
}

CORE_TEST("the final request is skipped when no time remains") {
  server();
  boot_and_pass();
  shut_down(false, 0s);
  CHECK(beats.size() == 1);
}

}  // namespace
}  // namespace pillion::test
