#pragma once

#include <map>
#include <string>
#include <string_view>

#include "config/config.hpp"
#include "config/problems.hpp"

namespace pillion::config {

struct Assignment {
  std::string value{};
  unsigned line = 0;
  std::string secret{};  ///< The name of a secret's variable that a reference copied into the value.
};

using Dotenv = std::map<std::string, Assignment, std::less<>>;

/// Reads the plain text of a .env file. A reference is to an earlier line, else to `outer`. Nothing is
/// executed. A problem names `file` and the line, and quotes no value. A form that foreman, Node's dotenv and
/// Compose read differently gets a warning.
Dotenv parse_dotenv(std::string_view text, const std::string& file, const Environment& outer,
                    Problems& problems);

}  // namespace pillion::config
