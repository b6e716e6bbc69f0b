#pragma once

#include <array>
#include <random>

#include "base/time.hpp"

namespace pillion::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool chance(double odds) { return static_cast<double>(below(1000)) < odds * 1000; }

  /// From nothing to seconds, so that events fall inside round trips and disk writes as well as between
  /// beats.
  Duration some_time() {
    constexpr std::array<Duration, 5> scales{1ms, 5ms, 100ms, 2s, 8s};
    const Duration scale = scales.at(below(scales.size()));
    return scale * static_cast<int>(below(100)) / 100;
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace pillion::test
