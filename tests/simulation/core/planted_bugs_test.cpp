#include <doctest/doctest.h>

#include <iostream>

#include "base/format.hpp"
#include "simulation/core/planted.hpp"
#include "simulation/core/story.hpp"

namespace pillion::test {
namespace {

constexpr std::uint64_t early_seeds = 3000;

/// The first seed that breaks the bug's promise, or 0.
std::uint64_t first_to_catch(const Bug& bug) {
  const auto tell = bug.is_for_jobs ? play_jobs : play;
  for (std::uint64_t seed = 1; seed <= early_seeds; ++seed) {
    planted_bug = bug.name;
    const bool is_caught = tell(seed, false).broken.starts_with(bug.promise);
    planted_bug = {};
    if (is_caught && tell(seed, false).broken.empty()) return seed;
  }
  return 0;
}

TEST_CASE("an early seed catches each planted bug") {
  for (const Bug& bug : bugs) {
    const std::uint64_t seed = first_to_catch(bug);
    CHECK_MESSAGE(seed != 0, format("nothing says \"{}\" of {}", bug.promise, bug.name));
    if (seed != 0) std::cout << format("seed {:>4} catches {}\n", seed, bug.name);
  }
}

}  // namespace
}  // namespace pillion::test
