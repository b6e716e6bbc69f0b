// Stories in which orders, reloads and restarts cross. The referee follows each of them too.

#include <doctest/doctest.h>

#include "simulation/core/world.hpp"

namespace pillion::test {
namespace {

using config::ProcessType;
using config::Start;
using sandbox::State;
using enum Watch::Verb;

/// Longer than Pillion takes to hear of a command.
constexpr Duration a_beat = 5s;

State state_in_core(const World& world, const std::string& name) {
  return world.in_core(name)->latest().state;
}

bool is_acked(const World& world, const std::string& name) {
  return world.in_core(name)->ack_token == world.in_core(name)->desired_token;
}

bool core_has(const World& world, const std::string& name, std::string_view text) {
  return std::ranges::any_of(world.in_core(name)->latest().logs.read(),
                             [&](const sandbox::LogLine& line) { return line.message.contains(text); });
}

std::string text_of(const World::Answer& answer) {
  if (!answer->has_value()) return "no answer";
  return **answer ? ***answer : "failure: " + (*answer)->error().message;
}

void begin(World& world, std::vector<config::Process> specs) {
  world.specs = std::move(specs);
  world.settle();
}

void take_out(World& world, const std::string& name) {
  std::erase_if(world.specs, [&](const config::Process& spec) { return spec.name == name; });
}

void check_promises(World& world) {
  const std::string broken = world.conclude();
  INFO(world.transcript);
  CHECK(broken == "");
  CHECK(world.referee.verdict.waivers.empty());
}

TEST_CASE("a start while a timed-out job is being stopped is deferred, and then run") {
  World world;
  begin(world,
        {{.name = "job", .type = ProcessType::progressive, .start = Start::on_command, .timeout = 10s}});
  world.on_spawn = [](FakeChild& child) { child.stop_delay = 20s; };
  world.press_start("job");
  world.clock.advance(a_beat + 10s);
  REQUIRE(world.child("job")->signals == std::vector{SIGTERM});

  world.press_start("job");
  world.clock.advance(2 * a_beat);
  CHECK(world.spawns("job") == 1);
  CHECK_FALSE(is_acked(world, "job"));

  world.clock.advance(3 * a_beat);
  CHECK(world.spawns("job") == 2);
  CHECK(is_acked(world, "job"));
  check_promises(world);
}

TEST_CASE("a process that Core started is idle after it is removed and added again") {
  World world;
  const config::Process server{.name = "server", .start = Start::on_command};
  begin(world, {{.name = "other"}, server});
  world.press_start("server");
  world.settle();

  take_out(world, "server");
  world.reload();
  SUBCASE("before Core has its end") { world.clock.advance(1ms); }
  SUBCASE("much later") { world.settle(); }
  world.specs.push_back(server);
  world.reload();

  check_promises(world);
  CHECK(world.spawns("server") == 1);
  CHECK(state_in_core(world, "server") == State::idle);
}

TEST_CASE("a crash undoes nobody's stop, and a clean shutdown only the CLI's") {
  World world;
  begin(world, {{.name = "a"}, {.name = "b"}});
  world.order(stop, "a");
  world.press_stop("b");
  world.clock.advance(a_beat);

  world.kill();
  world.settle();
  CHECK_FALSE(world.child("a"));
  CHECK_FALSE(world.child("b"));

  world.terminate();
  world.clock.advance(a_beat);
  check_promises(world);
  CHECK(world.child("a"));
  CHECK_FALSE(world.child("b"));
}

TEST_CASE("Core's last order holds when the app's container is killed") {
  World world({.layout = Layout::pod});
  begin(world, {{.name = "started", .start = Start::on_command}, {.name = "stopped"}});
  world.press_start("started");
  world.press_stop("stopped");
  world.settle();

  world.kill("started");
  world.kill("stopped");
  world.clock.advance(a_beat);
  CHECK(state_in_core(world, "started") == State::failed);

  world.settle();
  world.print("started", "again");
  check_promises(world);
  CHECK(core_has(world, "started", "again"));
  CHECK(world.spawns("stopped") == 1);
}

TEST_CASE("a shutdown ends though a reload has just turned `after` round and changed a type") {
  World world;
  begin(world, {{.name = "a", .after = {"b"}}, {.name = "b"}});
  world.child("a")->stop_delay = 3s;
  world.specs = {{.name = "a", .type = ProcessType::progressive}, {.name = "b", .after = {"a"}}};
  world.reload();
  world.clock.advance(1s);

  world.terminate();
  world.clock.advance(3s);
  CHECK_FALSE(world.is_up());
  check_promises(world);
}

TEST_CASE("a change of type takes effect at once while Core hangs") {
  World world;
  begin(world, {{.name = "a"}});
  world.fault = [](const http::Request&) { return Fate::request_lost(); };
  world.clock.advance(a_beat);

  world.specs.front().type = ProcessType::progressive;
  world.reload();
  world.clock.advance(10ms);
  REQUIRE(world.child("a"));
  CHECK(world.child("a")->spec.is_job());

  const World::Answer answer = world.order(start, "a");
  world.clock.advance(1s);
  CHECK(text_of(answer) == "a is running");
  world.fault = {};
  check_promises(world);
}

TEST_CASE("Core gets the end and the lines of a process that was removed during an outage") {
  World world;
  begin(world, {{.name = "other"}, {.name = "server", .start = Start::on_command}});
  world.press_start("server");
  world.settle();

  world.fault = [](const http::Request&) { return Fate::refused(); };
  world.print("server", "last words");
  take_out(world, "server");
  world.reload();
  world.clock.advance(1min);
  SUBCASE("from the same Pillion") {}
  SUBCASE("from the next, after a shutdown") { world.terminate(); }
  SUBCASE("from the next, after a crash") { world.kill(); }
  world.clock.advance(1min);
  REQUIRE(state_in_core(world, "server") == State::running);

  world.fault = {};
  check_promises(world);
  CHECK(state_in_core(world, "server") == State::idle);
  CHECK(core_has(world, "server", "last words"));
}

TEST_CASE("both reloads return when the second puts back what the first is still removing") {
  World world;
  begin(world, {{.name = "other"}, {.name = "slow"}});
  world.child("slow")->stop_delay = 5s;
  take_out(world, "slow");
  const World::Answer first = world.reload();
  world.clock.advance(1s);
  CHECK_FALSE(first->has_value());

  world.specs.push_back({.name = "slow"});
  const World::Answer second = world.reload();
  world.clock.advance(10s);
  CHECK(text_of(first) == "reloaded: removed slow");
  CHECK(text_of(second) == "reloaded: added slow");
  CHECK(world.spawns("slow") == 2);
  check_promises(world);
}

}  // namespace
}  // namespace pillion::test
