#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace pillion::sandbox {

struct LogLine {
  std::int64_t sequence = 0;
  std::string timestamp = "2026-01-01T00:00:00Z";
  std::string source = "stdout";
  std::string level = "info";
  std::string message{};
};

/// Whether Core would store the line, given an execution for it.
bool is_storable(const LogLine& line);

/// One execution's lines in order of sequence, packed so that millions fit.
class LogStore {
 public:
  enum class Outcome {
    stored,
    repeated,     ///< The same line again.
    conflicting,  ///< Other text under a number that is taken. The first write wins.
  };

  /// The line must be storable.
  Outcome add(const LogLine& line);

  std::size_t size() const { return entries_.size(); }
  /// The sequence before the last `count` lines: the `after` with which `read` gives those.
  std::int64_t before_last(std::size_t count) const;
  /// How many lines have this sequence or a lower one.
  std::size_t count_through(std::int64_t sequence) const;
  /// Counts from 0.
  LogLine at(std::size_t index) const { return unpack(entries_.at(index)); }
  std::vector<LogLine> read(std::int64_t after = 0,
                            std::size_t limit = std::numeric_limits<std::size_t>::max()) const;

 private:
  struct Entry {
    std::int64_t sequence;
    std::size_t offset;  ///< Of the timestamp in `text_`; the message follows it.
    std::uint32_t message_size;
    std::uint8_t timestamp_size;
    bool from_stderr;
    bool is_error;
  };

  LogLine unpack(const Entry& entry) const;

  std::vector<Entry> entries_;
  std::string text_;
};

}  // namespace pillion::sandbox
