#pragma once

#include <string>
#include <string_view>

#include "logs/level.hpp"

namespace pillion::logs {

/// The lines of one process as the `json` console and `pillion logs --json` show them.
class JsonLines {
 public:
  explicit JsonLines(std::string_view process);

  /// Adds one object and a newline, whole or not at all.
  void append(std::string& text, const Record& record, Level level) const;

 private:
  std::string after_time_;
};

}  // namespace pillion::logs
