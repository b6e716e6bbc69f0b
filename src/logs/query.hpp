#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "logs/filter.hpp"

namespace pillion::logs {

/// What `pillion logs` asks for.
struct Query {
  /// Of processes, of copies such as "web.2", or patterns. Empty for every process, also those added later.
  std::vector<std::string> names{};
  std::optional<std::uint64_t> last{};  ///< Begin this many shown lines before the end; else at the oldest.
  bool follow = false;                  ///< Go on with new lines for ever.
  bool json = false;
  Conditions conditions{};
};

}  // namespace pillion::logs
