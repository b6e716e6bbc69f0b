#pragma once

#include <cstddef>

/// docs/files.md states these.
namespace pillion::config::limits {

/// One file, or a supervisord.conf with all that it includes.
inline constexpr std::size_t file_bytes = 4 << 20;
inline constexpr std::size_t included_files = 10'000;
inline constexpr unsigned backups = 1'000'000;
inline constexpr std::size_t processes = 10'000;
inline constexpr unsigned replicas = 1000;
inline constexpr std::size_t name_bytes = 128;
/// The parts of a dotted TOML key, and the depth of arrays, inline tables and references.
inline constexpr std::size_t nesting = 16;
/// All the values of one .env file or one `env`, after expansion.
inline constexpr std::size_t expanded_bytes = 4 << 20;
/// The variables of .env files and of `env`, counted once for each process that gets them.
inline constexpr std::size_t environment_bytes = 256 << 20;
/// Errors, and apart from them warnings.
inline constexpr std::size_t problems_shown = 100;

}  // namespace pillion::config::limits
