#pragma once

#include <optional>
#include <string_view>

#include "logs/level.hpp"

namespace pillion::logs {

/// What a line says of its level.
struct Declaration {
  std::optional<Level> level{};
  bool is_report = false;       ///< It has the form "LOG:  text", to which later lines may add.
  bool adds_to_report = false;  ///< Such as "DETAIL:  text".
};

/// Looks for a level among the times, numbers, names and brackets that a line of text begins with, or among
/// its logfmt pairs. It stops where the prose begins. For any thread.
Declaration read_prefix(std::string_view line);

}  // namespace pillion::logs
