#include <doctest/doctest.h>

#include <iostream>

#include "base/format.hpp"
#include "base/text.hpp"
#include "simulation/core/story.hpp"
#include "support/seeds.hpp"

namespace pillion::test {
namespace {

/// How much of the checking was waived.
class Tally {
 public:
  void add(const Ending& ending) {
    ++seeds_;
    unwaived_ += ending.waivers.empty() ? 1 : 0;
    for (const auto& [reason, count] : ending.waivers) {
      ++waivers_[reason].seeds;
      waivers_[reason].items += count;
    }
  }

  double share_unwaived() const { return static_cast<double>(unwaived_) / static_cast<double>(seeds_); }

  void print() const {
    std::cout << format("{} of {} seeds ({:.1f}%) were checked with no waiver\n", unwaived_, seeds_,
                        100 * share_unwaived());
    for (const auto& [reason, count] : waivers_)
      std::cout << format("{:>6} seeds, {:>6} lines and commands: {}\n", count.seeds, count.items, reason);
  }

 private:
  struct Count {
    std::size_t seeds = 0;
    std::size_t items = 0;
  };

  std::size_t seeds_ = 0;
  std::size_t unwaived_ = 0;
  std::map<std::string_view, Count> waivers_;
};

void check_seeds(Ending (*tell)(std::uint64_t, bool)) {
  if (const auto seed = number_in("PILLION_SEED")) {
    const Ending ending = tell(*seed, true);
    std::cout << ending.transcript;

    CHECK(ending.broken == "");
    return;
  }
  constexpr std::uint64_t enough_for_a_share = 5000;
  constexpr std::uint64_t most_failures = 20;
  const std::uint64_t seeds = number_in("PILLION_SEEDS").value_or(300);
  Tally tally;
  for (std::uint64_t seed = 1, failures = 0; seed <= seeds && failures < most_failures; ++seed) {
    const Ending ending = tell(seed, false);
    tally.add(ending);
    failures += ending.broken.empty() ? 0 : 1;
    CHECK_MESSAGE(ending.broken.empty(), format("PILLION_SEED={} breaks: {}", seed, ending.broken));
  }
  tally.print();
  if (seeds >= enough_for_a_share) CHECK(tally.share_unwaived() >= 0.9);
}

TEST_CASE("the client keeps its promises under every seed") { check_seeds(play); }

TEST_CASE("Core's executions are the runs that happened, under every seed") { check_seeds(play_jobs); }

TEST_CASE("a seed tells the same story each time") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CHECK(play(seed, true).transcript == play(seed, true).transcript);
    CHECK(play_jobs(seed, true).transcript == play_jobs(seed, true).transcript);
  }
}

}  // namespace
}  // namespace pillion::test
