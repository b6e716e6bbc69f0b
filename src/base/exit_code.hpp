#pragma once

/// The statuses that are Pillion's own. Any other is a child's.
namespace pillion::exit_code {

inline constexpr int bad_configuration = 78;
inline constexpr int timeout = 124;
inline constexpr int own_failure = 125;
inline constexpr int not_executable = 126;
inline constexpr int not_found = 127;

}  // namespace pillion::exit_code
