#pragma once

#include <cstdint>
#include <string>

namespace pillion::test {

/// A defect put into the workers from outside, to show that the simulation would notice it.
enum class PlantedBug {
  none,
  trusts_a_longer_lease,
  ignores_duplicates,
  ignores_drain_deadlines,
  takes_ids_for_any_session,
  hook_lies,
  spawns_twice,
};

struct Outcome {
  std::string violation;  ///< Empty if every rule held.
  std::string story;      ///< Only if asked for.
  unsigned moves = 0;     ///< How often an id came alive on another worker than the last.
};

/// Runs a few workers through two minutes of faults, and then lets them recover. The seed decides all.
/// The rules: no id is alive on two workers at once, nor in two children of one worker, and in the end every
/// id is served.
Outcome run_story(std::uint64_t seed, PlantedBug bug = PlantedBug::none, bool narrate = false);

}  // namespace pillion::test
