#include "sandbox/model/core.hpp"

#include <doctest/doctest.h>

#include "base/json.hpp"

namespace pillion::sandbox {
namespace {

std::string replaced(std::string text, std::string_view old_part, std::string_view new_part) {
  REQUIRE(text.contains(old_part));
  return text.replace(text.find(old_part), old_part.size(), new_part);
}

struct StartedCore {
  StartedCore() {
    core.beat({.worker_name = "w", .processes = {{.name = "job"}}}, now);
    run_id = core.start("w", "job", now).value();
    valid_beat = format(
        R"({{"workerName":"w","host":null,"heartbeatInterval":5,"novel":[1],)"
        R"("processes":[{{"name":"job","type":"endless","currentState":"running","ackToken":1,"runId":null}}],)"
        R"("logs":[{{"processName":"job","runId":{},"sequence":1,"timestamp":"2026-08-29T09:30:00Z",)"
        R"("source":"stdout","level":"info","message":"text"}}]}})",
        run_id);
  }

  int send(const std::string& body) {
    return core.handle({"POST", "/api/v1/workers/heartbeat", bearer(), body}, now).status;
  }

  Headers bearer() const { return {{"Authorization", "Bearer " + core.options.token}}; }

  CoreModel core;
  WallTime now;
  std::int64_t run_id = 0;
  std::string valid_beat;
};

TEST_CASE_FIXTURE(StartedCore, "a beat that Core refuses changes nothing") {
  struct Case {
    std::string_view from, to;
    int status;
  };
  for (const auto& [from, to, status] : std::initializer_list<Case>{
           {R"(Interval":5)", R"(Interval":5.0)", 400},
           {R"(Interval":5)", R"(Interval":0)", 400},
           {R"("runId":null)", R"("runId":"7")", 400},
           {R"("sequence":1)", R"("sequence":1.5)", 400},
           {R"("text")", "\"raw\x01\"", 400},
           {R"("running")", R"("dancing")", 400},
           {R"("logs":[)", R"("logs":[3,)", 400},
           {R"(Name":"w")", R"(Name":"")", 500},
           {R"(Token":1)", R"(Token":-1)", 500},
       }) {
    CAPTURE(to);
    CHECK(send(replaced(valid_beat, from, to)) == status);
  }
  CHECK(core.handle({"POST", "/api/v1/workers/heartbeat", {}, valid_beat}, now).status == 401);
  CHECK(core.find("w", "job")->ack_token == 0);
  CHECK(core.log_counts.stored == 0);
}

TEST_CASE_FIXTURE(StartedCore, "an entry that Core cannot store is skipped with a 200") {
  for (const auto& [from, to] : std::initializer_list<std::pair<std::string, std::string>>{
           {R"("sequence":1)", R"("sequence":0)"},
           {R"("text")", R"("\u00a0\u0085\u2003\u3000 \t")"},
           {"T09:30:00Z", " 09:30:00Z"},
           {"T09:30:00Z", "T09:30:00"},
           {"08-29", "02-30"},
           {"stdout", "stdin"},
           {"info", "warn"},
           {R"("processName":"job")", R"("processName":"other")"},
           {std::to_string(run_id), std::to_string(static_cast<std::int64_t>(static_cast<double>(run_id)))},
       }) {
    CAPTURE(to);
    CHECK(send(replaced(valid_beat, from, to)) == 200);
    CHECK(core.log_counts.stored == 0);
  }
  CHECK(send(replaced(valid_beat, ":00Z", ":00.123456+02:00")) == 200);
  CHECK(core.log_counts.stored == 1);
}

TEST_CASE("lines are kept in order of sequence, and the first write wins") {
  LogStore store;
  for (const std::int64_t sequence : {5, 9, 2})
    store.add({.sequence = sequence, .message = std::to_string(sequence)});
  CHECK(store.add({.sequence = 5, .message = "5"}) == LogStore::Outcome::repeated);
  CHECK(store.add({.sequence = 9, .message = "other"}) == LogStore::Outcome::conflicting);
  std::string all;
  for (const LogLine& line : store.read()) all += line.message;
  CHECK(all == "259");
  CHECK(store.read(2, 1).at(0).sequence == 5);
  CHECK(store.read(store.before_last(1)).at(0).sequence == 9);
  CHECK(store.at(1).sequence == 5);
  CHECK(store.count_through(1) == 0);
  CHECK(store.count_through(5) == 2);
  CHECK(store.count_through(8) == 2);
}

TEST_CASE_FIXTURE(StartedCore, "run ids have 19 digits and do not come back after a reset") {
  CHECK(std::to_string(run_id).size() == 19);
  core.database = {};
  CHECK_FALSE(core.start("w", "job", now));
  send(valid_beat);
  CHECK(core.find("w", "job")->desired_token == 0);
  CHECK(core.start("w", "job", now).value() > run_id);
}

TEST_CASE_FIXTURE(StartedCore, "a worker is inactive as soon as one interval has passed") {
  CHECK(core.database.workers.at("w").active(now + 5s));
  CHECK_FALSE(core.database.workers.at("w").active(now + 5001ms));
}

TEST_CASE_FIXTURE(StartedCore, "health is JSON, other paths are HTML, and a doubled slash redirects") {
  CHECK(core.handle({"GET", "/api/health"}, now).body == R"({"Status":"ok"})");
  const Response page = core.handle({"POST", "/core/api/v1/workers/heartbeat"}, now);
  CHECK(page.status == 200);
  CHECK(header(page.headers, "content-type").starts_with("text/html"));
  CHECK(header(core.handle({"GET", "//api/health"}, now).headers, "Location") == "/api/health");
}

TEST_CASE_FIXTURE(StartedCore, "the operator API needs a login, and a command needs the CSRF token too") {
  CHECK(core.handle({"GET", "/api/processes", bearer()}, now).status == 401);
  const std::string credentials = R"({"username":"operator","password":"sandbox-password"})";
  CHECK(core.handle({"POST", "/api/auth/login", {}, replaced(credentials, "sandbox", "wrong")}, now).status ==
        401);

  Request request{"GET", "/api/processes", {{"Cookie", ""}}};
  for (const auto& [name, value] : core.handle({"POST", "/api/auth/login", {}, credentials}, now).headers) {
    if (name == "Set-Cookie") request.headers[0].second += value.substr(0, value.find(' ') + 1);
  }
  const auto listed = json::parse(core.handle(request, now).body).value();
  CHECK(json::integer_at(listed["processes"][0], "runId") == run_id);

  send(valid_beat);
  request.target = format("/api/executions/{}/logs?after=0&limit=5", core.execution_of_run(run_id)->id);
  CHECK(core.handle(request, now).body.contains(R"("message":"text")"));

  request = {"PUT", "/api/processes/1/desired-state", request.headers, R"({"desiredState":"stopping"})"};
  CHECK(core.handle(request, now).status == 403);
  request.headers.emplace_back("X-CSRF-Token", std::string(request.cookie("synapsys_csrf")));
  CHECK(core.handle(request, now).status == 204);
  CHECK(core.find("w", "job")->latest().desired == State::stopping);
  CHECK(core.handle(request, now + 12h).status == 401);
}

TEST_CASE_FIXTURE(StartedCore,
                  "without authentication a login sets no cookie, and only beats need a secret") {
  core.options.operator_auth = false;
  const Response login = core.handle({"POST", "/api/auth/login", {}, R"({"username":"any"})"}, now);
  CHECK(login.status == 200);
  CHECK(header(login.headers, "Set-Cookie").empty());
  CHECK(core.handle({"GET", "/api/state"}, now).status == 200);
  const std::string stop = R"({"desiredState":"stopping"})";
  CHECK(core.handle({"PUT", "/api/processes/1/desired-state", {}, stop}, now).status == 204);
  CHECK(core.handle({"POST", "/api/v1/workers/heartbeat", {}, valid_beat}, now).status == 401);
}

struct ListedCore {
  using Ids = std::vector<std::int64_t>;

  ListedCore() {
    core.database.logins["session"] = {"csrf", now + 1h};
    core.beat({.worker_name = "Web 1", .host = "north", .processes = {{.name = "a"}, {.name = "b"}}}, now);
    core.beat({.worker_name = "cron", .host = "south", .processes = {{.name = "webhook"}, {.name = "5%"}}},
              now);
  }

  Response get(const std::string& query) {
    return core.handle({"GET", "/api/state?" + query, {{"Cookie", "synapsys_session=session"}}}, now);
  }

  Ids ids(const std::string& query) {
    const auto state = json::parse(get(query).body).value();
    Ids found;
    for (const json::Value& row : state["processOverviews"].GetArray())
      found.push_back(json::integer_at(row, "id").value());
    return found;
  }

  CoreModel core;
  WallTime now;
};

TEST_CASE_FIXTURE(ListedCore,
                  "the state lists the worker that beat last first, and then the newest process") {
  CHECK(ids("") == Ids{4, 3, 2, 1});
  core.beat({.worker_name = "Web 1"}, now + 1s);
  CHECK(ids("") == Ids{2, 1, 4, 3});
  CHECK(core.handle({"GET", "/api/state"}, now).status == 401);
}

TEST_CASE_FIXTURE(ListedCore, "a search finds part of a process, worker or host in any case") {
  CHECK(ids("processesSearch=wEB") == Ids{3, 2, 1});
  CHECK(ids("processesSearch=OUT") == Ids{4, 3});
  CHECK(ids("processesSearch=%20b+1%20") == Ids{2, 1});
  CHECK(ids("processesSearch=%25") == Ids{4});
  CHECK(ids("processesSearch=_").empty());
  CHECK(get("processesSearch=_").body.contains(R"("page":1,"pageSize":10,"totalItems":0,"totalPages":1)"));
}

TEST_CASE_FIXTURE(ListedCore, "the state comes in pages, and one past the end is the last again") {
  CHECK(ids("processesPageSize=3") == Ids{4, 3, 2});
  CHECK(ids("processesPageSize=3&processesPage=2") == Ids{1});
  CHECK(ids("processesPageSize=2&processesPage=9") == Ids{2, 1});
  CHECK(get("processesPageSize=2&processesPage=9")
            .body.contains(R"("page":2,"pageSize":2,"totalItems":4,"totalPages":2)"));

  CHECK(get("processesPageSize=100&processesSearch=" + std::string(199, 'x') + "%C3%A9").status == 200);
  CHECK(get("processesSearch=" + std::string(201, 'x')).status == 400);
  for (const char* query :
       {"processesPageSize=101", "processesPageSize=0", "processesPage=0", "processesPage=x"}) {
    CAPTURE(query);
    CHECK(get(query).status == 400);
  }
}

}  // namespace
}  // namespace pillion::sandbox
