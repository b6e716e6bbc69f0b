#pragma once

#include <string>
#include <string_view>

#include "logs/lines.hpp"

/// Making, checking and cutting records. For any thread.
namespace pillion::logs {

/// Builds the records of one read, which share their time, source and label. Its buffer is used again.
class Batch {
 public:
  /// Empties the batch. `label` goes before each message as it is.
  void begin(WallTime time, Source source, std::string_view label = {});

  /// `message` must be clean and fit the `room`.
  void add(std::string_view message) {
    records_.append(head_).append(message).push_back('\n');
    ++count_;
  }

  /// For all but the last piece of a long line.
  void add_piece(std::string_view message) {
    const std::size_t start = records_.size();
    add(message);
    records_[start + Record::prefix_size - 2] = 'P';
  }

  std::size_t room() const { return message_limit + Record::prefix_size - head_.size(); }
  WallTime time() const { return time_; }
  std::string_view records() const { return records_; }
  std::size_t count() const { return count_; }

 private:
  WallTime time_;
  std::string head_;
  std::string records_;
  std::size_t count_ = 0;
};

/// The size of the well-formed record that `bytes` begins with, or 0.
std::size_t record_size(std::string_view bytes);

/// Well-formed records with consecutive numbers, in text that belongs to someone else.
struct LineRange {
  LineNumber first = 0;
  LineNumber end = 0;
  std::string_view records{};

  /// The well-formed records that `bytes` begins with, `most` of them at most.
  static LineRange parse(std::string_view bytes, LineNumber first, std::uint64_t most = UINT64_MAX);

  bool empty() const { return first == end; }

  /// Without the lines below `number`.
  LineRange from(LineNumber number) const;
  /// Without the lines from `number` on.
  LineRange below(LineNumber number) const;

  /// The first, or the last, lines that fit in `max_bytes`; at least one.
  LineRange head(std::size_t max_bytes) const;
  LineRange tail(std::size_t max_bytes) const;
};

}  // namespace pillion::logs
