#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "config/config.hpp"

/// The file of `otlp.headers_file`.
namespace pillion::config {

/// Reads one NAME=VALUE from each line but blank ones and comments. Blocks. An error quotes nothing of the
/// file.
Result<Headers> read_headers(const std::string& path);

/// What to hide in logs: each value, and the key after a word such as "Bearer". One as short as a tenant's
/// "1" is left out, since hiding that everywhere would ruin the output.
std::vector<std::string> secrets_in(const Headers& headers);

}  // namespace pillion::config
