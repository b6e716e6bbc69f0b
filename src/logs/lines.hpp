#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "base/observers.hpp"
#include "base/time.hpp"

namespace pillion::logs {

enum class Source { out, err };

/// A line's place among all the lines of its process. The first is 0, and none is used twice.
using LineNumber = std::uint64_t;

/// Begins each line that Pillion itself adds to a process's output.
inline constexpr std::string_view note_prefix = "[pillion] ";

/// The longest message. A longer line is split into further lines.
inline constexpr std::size_t message_limit = 16000;

/// One stored line, in the CRI log format: "2027-01-02T09:10:55.123456Z stdout F message\n".
/// The message is valid UTF-8 with no control character but tab. It may be blank.
struct Record {
  static constexpr std::size_t prefix_size = timestamp_size + std::string_view(" stdout F ").size();

  std::string_view timestamp;
  Source source;
  std::string_view message;
  bool is_piece = false;  ///< "P" in place of "F": the stream's next record goes on with this line.

  /// Takes the first record off `records`, which must begin with a whole one.
  static Record take(std::string_view& records) {
    const std::size_t end = records.find('\n', prefix_size);
    const Record record{records.substr(0, timestamp_size),
                        records[timestamp_size + 4] == 'e' ? Source::err : Source::out,
                        records.substr(prefix_size, end - prefix_size), records[prefix_size - 2] == 'P'};
    records.remove_prefix(end + 1);
    return record;
  }
};

/// Consecutive lines.
struct Excerpt {
  /// The number of the first record. Where it is above the number asked for, the lines between are lost.
  LineNumber first = 0;
  /// Whole, well-formed records, valid until the next call on the Lines or the loop's next turn.
  std::string_view records{};
};

/// One consumer's cursor in the lines of a process. The store keeps what any Reader has not released, as far
/// as its bounds allow. It must not outlive its Lines.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Some lines from `from` on: about `max_bytes` at most, but at least one record if one is at hand.
  /// Call again for more. It never blocks: when the disk must be read, it gives no records and
  /// `Lines::changed` follows.
  virtual Excerpt read(LineNumber from, std::size_t max_bytes) = 0;

  /// This reader needs no line below `upto` again.
  virtual void release(LineNumber upto) = 0;

  /// Releases its oldest lines by itself once those that it holds exceed `bytes`; 0 lifts that.
  virtual void keep_only_newest(std::uint64_t bytes) = 0;
};

/// The numbered lines of one process. Call from the loop's thread.
class Lines {
 public:
  virtual ~Lines() = default;

  /// The number that the next line will get.
  virtual LineNumber end() const = 0;

  /// A cursor at the oldest line that is still kept.
  virtual std::unique_ptr<Reader> open_reader() = 0;

  /// Makes `end` at least `number`, for numbers that were handed out before a crash but never stored.
  virtual void skip_to(LineNumber number) = 0;

  /// Adds a line of Pillion's own; `note_prefix` is put in front.
  virtual void note(Source source, std::string_view text) = 0;

  /// Lines were added, or were loaded from the disk.
  Observers changed;
};

}  // namespace pillion::logs
