#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "logs/level.hpp"

namespace re2 {
class RE2;
}

namespace pillion::logs {

/// What a line must meet to be shown. An empty text sets no condition.
struct Conditions {
  std::string since{};  ///< A timestamp, as is the next. Both are included.
  std::string until{};
  std::string pattern{};  ///< In RE2's syntax, to be found anywhere in the message.
  Level least = Level::trace;

  bool operator==(const Conditions&) const = default;
};

/// The message that `pillion logs` shows in place of lost lines.
std::string loss_note(std::uint64_t count);

/// Tries lines, and whole segments, against Conditions. For any thread.
class Filter {
 public:
  /// Fails for a bad pattern.
  static Result<std::shared_ptr<const Filter>> make(Conditions conditions);
  explicit Filter(Conditions conditions);
  ~Filter();

  bool needs_levels() const { return conditions_.least != Level::trace; }
  bool has_regex() const { return regex_ != nullptr; }
  bool admits(const Record& record, Level level) const;

  /// Whether `may_be_in` is worth asking.
  bool can_rule_out_files() const;
  /// False if the first `size` bytes of this segment surely have no line for it. Blocks. For times it reads
  /// only the first line and the last.
  bool may_be_in(const std::string& path, std::uint64_t size) const;

 private:
  bool is_in_time(int file, std::uint64_t size) const;
  bool has_match(int file, std::uint64_t size) const;
  bool occurs_in(std::string_view text) const;

  Conditions conditions_;
  std::unique_ptr<re2::RE2> regex_;  ///< Null for a pattern that is plain text.
  bool has_anchor_ = false;
  bool can_scan_ = false;  ///< The pattern may be tried on many records at once.
};

}  // namespace pillion::logs
