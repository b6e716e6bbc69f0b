#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace pillion::test {

struct Ending {
  std::string broken;  ///< The first promise that was, if any.
  std::map<std::string_view, std::size_t> waivers;
  std::string transcript;
};

/// Draws a world, and what happens in it, from the seed.
Ending play(std::uint64_t seed, bool keeps_transcript = false);
/// The same for jobs with operator credentials, whose runs are compared with Core's executions.
Ending play_jobs(std::uint64_t seed, bool keeps_transcript = false);

}  // namespace pillion::test
