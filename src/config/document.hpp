#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/problems.hpp"
#include "config/value.hpp"

namespace pillion::config {

/// What a pillion.toml, a Procfile or a supervisord.conf says.
struct Document {
  Values globals{};
  std::vector<ProcessValues> processes{};  ///< In the file's order.
};

/// Reads the plain text of a pillion.toml, whose relative paths start from `base`. Nothing if it is not TOML.
std::optional<Document> parse_toml(std::string_view text, const std::string& file, const std::string& base,
                                   Problems& problems);

/// Gives each process the keys of `[defaults]` that it lacks, and the pairs of `env` and `limits`.
void apply_defaults(const Values& defaults, std::vector<ProcessValues>& processes, Problems& problems);

/// The global settings on those lines of a broken file that make sense by themselves.
Values salvage_toml(std::string_view text, const std::string& base);

inline constexpr std::uint16_t default_first_port = 5000;

/// Reads the plain text of a Procfile. As under foreman, each entry's port is 100 above the one before.
/// `release` is progressive, and every other process comes after it.
Document parse_procfile(std::string_view text, const std::string& file, std::uint16_t first_port,
                        Problems& problems);

}  // namespace pillion::config
