#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "config/config.hpp"
#include "config/expand.hpp"

namespace pillion::config {

using ExpandedTable = std::map<std::string, Result<Expanded>, std::less<>>;

/// Expands the values of `process.env` as written in TOML. A name is looked for among the other keys, then in
/// `from_files`, then in `outer`; PORT is the process's port if it has one. A key that fails only because
/// another does is left out. `room` is as for `expand`.
ExpandedTable expand_env_table(const Process& process, const Environment& from_files,
                               const Environment& outer, std::size_t& room);

}  // namespace pillion::config
