// core-recordings.jsonl holds walks recorded from the real Core, for one process. A step is an operator's
// command, or a beat with its reply. Run n is the id of the n-th start; run 0 is an id that Core never made.
#include <doctest/doctest.h>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "sandbox/model/core.hpp"

namespace pillion::sandbox {
namespace {

class Replay {
 public:
  void step(const json::Value& step) {
    const auto command = json::string_at(step, "operator");
    if (!command) return check_reply(send(step["beat"]), step["reply"]);
    if (command == "running") return run_ids_.push_back(core_.start("worker", "job", {}).value());
    REQUIRE(core_.stop("worker", "job"));
  }

  void check_runs(std::span<const json::Value> runs) const {
    REQUIRE(runs.size() == run_ids_.size() - 1);
    for (std::size_t index = 0; index < runs.size(); ++index) {
      const Execution& execution = *core_.execution_of_run(run_ids_[index + 1]);
      CHECK(word_for(execution.state) == json::string_at(runs[index], "state"));
      CHECK(execution.active == json::bool_at(runs[index], "active"));
      std::string stored;
      std::string recorded;
      for (const LogLine& line : execution.logs.read())
        stored += format("{}:{};", line.sequence, line.message);
      for (const auto& line : runs[index]["logs"].GetArray()) {
        recorded += format("{}:{};", line[0].GetInt(), line[1].GetString());
      }
      CHECK(stored == recorded);
    }
  }

 private:
  Response send(const json::Value& beat) {
    json::Writer out;
    out.begin_object().field("workerName", "worker").field("heartbeatInterval", 5);
    out.key("processes").begin_array().begin_object().field("name", "job").field("type", "endless");
    out.field("currentState", beat["currentState"].GetString()).field("ackToken", beat["ackToken"].GetInt());
    out.end_object().end_array().key("logs").begin_array();
    for (const auto& log : beat["logs"].GetArray()) {
      out.begin_object().field("processName", "job").field("runId", run_ids_.at(log["run"].GetUint()));
      out.field("sequence", log["sequence"].GetInt()).field("timestamp", "2026-08-29T09:30:00Z");
      out.field("source", "stdout").field("level", "info").field("message", log["message"].GetString());
      out.end_object();
    }
    const Headers headers{{"Authorization", "Bearer " + core_.options.token}};
    return core_.handle({"POST", "/api/v1/workers/heartbeat", headers, out.end_array().end_object().take()},
                        {});
  }

  void check_reply(const Response& response, const json::Value& recorded) const {
    REQUIRE(response.status == 200);
    const auto body = json::parse(response.body).value();
    const json::Value& reply = body["processes"][0];
    CHECK(json::string_at(reply, "desiredState") == json::string_at(recorded, "desiredState"));
    CHECK(json::integer_at(reply, "desiredToken") == json::integer_at(recorded, "desiredToken"));
    const auto run = json::integer_at(recorded, "run");
    CHECK(reply.HasMember("runId") == run.has_value());
    if (run) CHECK(json::integer_at(reply, "runId") == run_ids_.at(*run));
  }

  CoreModel core_;
  std::vector<std::int64_t> run_ids_{42};
};

TEST_CASE("the Core model answers every recorded walk as the real Core did") {
  const std::string text =
      read_file(PILLION_TESTS_DIR "/unit/sandbox/core-recordings.jsonl", 1U << 20U).value();
  const auto walks = split(text, '\n');
  REQUIRE(walks.size() == 25);
  for (std::size_t number = 0; number < walks.size(); ++number) {
    CAPTURE(number);
    const auto walk = json::parse(walks[number]).value();
    Replay replay;
    for (const auto& step : walk["steps"].GetArray()) replay.step(step);
    replay.check_runs(json::array_at(walk, "runs").value());
  }
}

}  // namespace
}  // namespace pillion::sandbox
