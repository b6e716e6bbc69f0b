#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace pillion::control {

/// Lays out what `status_json` made, for people.
Result<std::string> status_table(std::string_view status_json);

}  // namespace pillion::control
