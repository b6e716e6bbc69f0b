#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/problems.hpp"
#include "config/value.hpp"

namespace pillion::config {

/// Reads the plain text of a pillion.toml, whose relative paths start from `base`. Nothing if it is not TOML.
std::optional<Document> parse_toml(std::string_view text, const std::string& file, const std::string& base,
                                   Problems& problems);

/// The global settings on those lines of a broken file that make sense by themselves.
Values salvage_toml(std::string_view text, const std::string& base);

}  // namespace pillion::config
