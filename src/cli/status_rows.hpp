#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

/// The status document, as `pillion status` and `pillion top` show it.
namespace pillion::cli {

// Each gives nothing, false, 0 or "-" for a member that is missing. A text is printable.
std::string text_at(const json::Value& object, std::string_view key);
bool flag_at(const json::Value& object, std::string_view key);
std::int64_t count_at(const json::Value& object, std::string_view key);
std::string duration_at(const json::Value& object, std::string_view key);

/// Null while that server is off.
const json::Value* server_in(const json::Value& status, std::string_view key);

/// A process, or one of its several copies, which follow it. A cell with no value has "-".
struct StatusRow {
  std::size_t process = 0;  ///< Its position.
  bool is_copy = false;
  std::string name{};
  std::string state{};
  bool is_ready = false;
  std::string pid{};
  std::string uptime{};
  std::string restarts{};
  std::string memory{};
  std::optional<double> cpu_seconds{};
  std::string next_run{};  ///< In RFC 3339, or empty.
  std::string note{};
};

/// The note has the next run too, `with_next_run`.
std::vector<StatusRow> rows_of(std::span<const json::Value> processes, bool with_next_run);

}  // namespace pillion::cli
