#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "support/core/rig.hpp"

namespace pillion::test {

struct Ending {
  std::string broken;  ///< The first promise that was broken, or empty.
  std::string story;   ///< All that happened, if that was asked for.
};

/// Plays one seed: a worker, a spell of commands and faults, and then calm, in which all must converge.
/// `sabotage` may tamper with the rig before Pillion first starts.
Ending play(std::uint64_t seed, bool tell, const std::function<void(CoreRig&)>& sabotage = {});

}  // namespace pillion::test
