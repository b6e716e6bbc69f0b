#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "config/problems.hpp"
#include "config/value.hpp"

namespace pillion::config {

inline constexpr std::uint16_t default_first_port = 5000;

/// Reads the plain text of a Procfile. As under foreman, each entry's port is 100 above the one before.
/// `release` is progressive, and every other process comes after it.
Document parse_procfile(std::string_view text, const std::string& file, std::uint16_t first_port,
                        Problems& problems);

}  // namespace pillion::config
