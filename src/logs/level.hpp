#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/names.hpp"
#include "logs/lines.hpp"

/// The level of a line: the one that it declares, or else its stream's. For any thread.
namespace pillion::logs {

enum class Level : std::uint8_t { trace, debug, info, notice, warning, error, fatal };
constexpr auto names_of(Level) {
  return names("trace", "debug", "info", "notice", "warning", "error", "fatal");
}

/// By any of the words that loggers have for it, such as "WARN" or "crit".
std::optional<Level> level_named(std::string_view word);

/// Of a JSON object, which may be cut short.
std::optional<Level> level_in_json(std::string_view text);

/// Follows the records of one process in their order, since some go on with the one before: the pieces of a
/// long line, and what PostgreSQL adds to a report.
class Levels {
 public:
  Level of(const Record& record);

 private:
  struct Last {
    Level level = Level::info;
    bool is_piece = false;
    bool is_report = false;
  };

  std::array<Last, 2> last_;  ///< For each stream.
};

}  // namespace pillion::logs
