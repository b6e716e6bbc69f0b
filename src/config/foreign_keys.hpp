#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pillion::config {

/// What to write in pillion.toml in place of a key of supervisord's or pm2's. Nothing for any other key.
std::optional<std::string> advice_for_foreign(std::string_view key);

}  // namespace pillion::config
