#include <doctest/doctest.h>

#include <cstdlib>
#include <iostream>

#include "base/text.hpp"
#include "simulation/core/story.hpp"

namespace pillion::test {
namespace {

std::optional<std::uint64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? parse_integer<std::uint64_t>(text) : std::nullopt;
}

TEST_CASE("the client keeps its promises under every seed") {
  if (const auto seed = number_in("PILLION_SEED")) {
    const Ending ending = play(*seed, true);
    std::cout << ending.story;
    CHECK(ending.broken == "");
    return;
  }
  const std::uint64_t seeds = number_in("PILLION_SEEDS").value_or(300);
  for (std::uint64_t seed = 1, failures = 0; seed <= seeds && failures < 10; ++seed) {
    const std::string broken = play(seed, false).broken;
    if (!broken.empty() && failures++ == 0) std::cout << play(seed, true).story;
    CHECK_MESSAGE(broken.empty(), format("PILLION_SEED={} breaks: {}", seed, broken));
  }
}

TEST_CASE("a seed tells the same story each time") { CHECK(play(7, true).story == play(7, true).story); }

}  // namespace
}  // namespace pillion::test
