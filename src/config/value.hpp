#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace pillion::config {

/// Where the user wrote something: a key on a line of a file, a flag or a variable.
struct Origin {
  std::string file{};
  unsigned line = 0;
  std::string name{};

  /// "pillion.toml:7: core.url", "--core-url".
  std::string text() const;
};

/// From the weakest to the strongest.
enum class Source { file, dotenv, variable, flag };

/// A setting as it was written, whatever its source.
struct Value {
  std::vector<std::string> items{};  ///< One, unless it is a list. A table's items are NAME=VALUE.
  bool is_list = false;
  Source source = Source::file;
  Origin origin{};
  std::string base{};  ///< The directory that a relative path starts from. Empty for the working directory.
  std::vector<unsigned> item_lines{};  ///< From TOML, the line of each item.
  bool is_inherited = false;           ///< It was written for every process, not for this one.

  const std::string& text() const { return items.front(); }
};

/// By the setting's key.
using Values = std::map<std::string_view, Value>;

struct ProcessValues {
  std::string name{};
  Origin origin{};
  Values values{};

  /// Where the user set this key, or else where the process is declared.
  const Origin& origin_of(std::string_view key) const {
    const auto found = values.find(key);
    return found == values.end() ? origin : found->second.origin;
  }
};

}  // namespace pillion::config
