#pragma once

#include <doctest/doctest.h>

#include "support/captured_log.hpp"
#include "support/core/rig.hpp"

namespace pillion::test {

using config::ProcessType;
using config::Start;
using supervise::Gate;
using supervise::Origin;
using supervise::State;
using supervise::Want;
using Texts = std::vector<std::string>;

/// A rig that records what is sent, with shorthand for the usual steps.
struct CoreFixture : CoreRig {
  struct Sent : sandbox::Beat {
    http::Request request;
    Instant at;
  };

  CoreFixture() {
    network.fate = [this](const http::Request& request) {
      if (is_beat(request)) {
        beats.push_back({sandbox::parse_beat(request.body).value_or(sandbox::Beat{}), request, clock.now()});
      } else {
        calls.push_back(request);
      }
      return fate ? fate(request) : Fate{};
    };
  }

  CapturedLog log;
  std::vector<Sent> beats;
  std::vector<http::Request> calls;  ///< All but the beats.
  std::function<Fate(const http::Request&)> fate;

  Slot& server(Start start = Start::on_command, std::string name = "web") {
    return declare({.name = std::move(name), .start = start});
  }
  Slot& job(Start start = Start::on_command, std::string name = "job") {
    return declare({.name = std::move(name), .type = ProcessType::progressive, .start = start});
  }

  void always(const Fate& what) {
    fate = [what](const http::Request&) { return what; };
  }

  /// Core needs this long for each line, and keeps nothing of a beat whose client gives up.
  void take_per_line(Duration cost) {
    fate = [this, cost](const http::Request& request) {
      return Fate{.there = 1ms + (is_beat(request) ? cost * std::ssize(beats.back().logs) : 0ms)};
    };
  }

  static constexpr std::size_t warm_up_lines = 10'000;

  /// Lets the batches grow to their full size. Gives the runId of a new start.
  std::int64_t start_warm(const Slot& slot) {
    start_from_core(slot);
    print(slot, warm_up_lines, "warm-up");
    pass();
    return start_from_core(slot);
  }

  /// Long enough for a regular beat, and the early ones that it leads to.
  void pass() { clock.advance(5s); }

  void boot_and_pass() {
    boot();
    clock.advance(1s);
  }

  /// Until that many more beats have been sent and, if they are quick, answered.
  const Sent& next_beat(std::size_t count = 1) {
    const std::size_t wanted = beats.size() + count;
    REQUIRE(run_until([&] { return beats.size() >= wanted; }, 10min));
    clock.advance(5ms);
    return beats[wanted - 1];
  }

  /// Boots if need be, and gives the runId of an operator's start once that has been dealt with.
  std::int64_t start_from_core(const Slot& slot) {
    if (!client) boot_and_pass();
    const std::int64_t run = press_start(slot);
    pass();
    return run;
  }

  static void print(const Slot& slot, std::size_t count, const std::string& text = "line") {
    for (std::size_t number = 1; number <= count; ++number) slot.journal->add(format("{} {}", text, number));
  }

  Texts stored(std::int64_t run) const {
    Texts messages;
    const sandbox::Execution* execution = network.core.execution_of_run(run);
    REQUIRE(execution);
    for (const sandbox::LogLine& line : execution->logs.read()) messages.push_back(line.message);
    return messages;
  }

  std::string_view shown(const Slot& slot) const { return word_for(in_core(slot)->latest().state); }
  std::string_view outcome(std::int64_t run) const {
    return word_for(network.core.execution_of_run(run)->state);
  }
  static bool is_stopped_by_core(const Slot& slot) {
    const supervise::Intent& intent = slot.process->status().intent;
    return intent.want == Want::stop && intent.by == Origin::core;
  }
  bool acked(const Slot& slot) const { return in_core(slot)->ack_token == in_core(slot)->desired_token; }
  std::int64_t latest_run(const Slot& slot) const { return in_core(slot)->latest().run_id.value_or(0); }
  std::ptrdiff_t called(std::string_view target) const {
    return std::ranges::count_if(calls,
                                 [&](const http::Request& call) { return call.target.ends_with(target); });
  }

  /// Core's answer to each beat from now on, for a process called "web".
  void reply(std::string_view desired, std::int64_t token, std::string_view more = "") {
    always(Fate::answer(
        200, format(R"({{"processes":[{{"name":"web","desiredState":"{}","desiredToken":{}{}}}]}})", desired,
                    token, more)));
  }
};

}  // namespace pillion::test

#define CORE_TEST(name) TEST_CASE_FIXTURE(CoreFixture, name)
