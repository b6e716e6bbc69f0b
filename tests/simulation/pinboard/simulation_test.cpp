// PILLION_SEEDS=N runs that many stories. PILLION_SEED=N replays one and prints it.
#include <doctest/doctest.h>

#include "simulation/pinboard/story.hpp"
#include "support/seeds.hpp"

namespace pillion::test {
namespace {

bool is_caught(PlantedBug bug, std::string_view violation = "is alive on") {
  for (std::uint64_t seed = 1; seed <= 2000; ++seed) {
    if (run_story(seed, bug).violation.contains(violation)) return true;
  }
  return false;
}

TEST_CASE("no id is ever alive on two workers, and every id is served once the faults end") {
  if (const auto seed = number_in("PILLION_SEED")) {
    const Outcome outcome = run_story(*seed, PlantedBug::none, true);
    MESSAGE(outcome.story);
    REQUIRE(outcome.violation == "");
    return;
  }
  const std::uint64_t seeds = number_in("PILLION_SEEDS").value_or(200);
  std::uint64_t moves = 0;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const Outcome outcome = run_story(seed);
    moves += outcome.moves;
    if (outcome.violation.empty()) continue;
    FAIL("PILLION_SEED=", seed, ": ", outcome.violation, "\n", run_story(seed, PlantedBug::none, true).story);
  }
  CHECK_MESSAGE(moves >= seeds, "the stories must really move ids between workers");
}

TEST_CASE("a seed tells the same story every time") {
  CHECK(run_story(7, PlantedBug::none, true).story == run_story(7, PlantedBug::none, true).story);
}

TEST_CASE("planted bugs are caught") {
  CHECK(is_caught(PlantedBug::trusts_a_longer_lease));
  CHECK(is_caught(PlantedBug::ignores_duplicates));
  CHECK(is_caught(PlantedBug::ignores_drain_deadlines));
  CHECK(is_caught(PlantedBug::takes_ids_for_any_session));
  CHECK(is_caught(PlantedBug::hook_lies));
  CHECK(is_caught(PlantedBug::spawns_twice, "is alive in two children"));
}

}  // namespace
}  // namespace pillion::test
