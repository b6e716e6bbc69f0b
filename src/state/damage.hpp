#pragma once

#include <string>
#include <string_view>

namespace pillion::state {

/// Renames a damaged file, to a name that no earlier one has, and warns of the problem and the loss. Blocks.
void set_aside(const std::string& path, std::string_view problem, std::string_view loss);

}  // namespace pillion::state
