#pragma once

#include <memory>

#include "logs/lines.hpp"
#include "logs/segment.hpp"

namespace pillion::logs {

class Cursor;
class Log;

/// Lines that a Cursor waits for. The Cursor owns it, so closing the Cursor withdraws it.
struct PendingLoad {
  Cursor& cursor;
  SegmentRead request;
};

/// The only way to read a Log, whether the lines are in memory or in the journal. Call from the loop's
/// thread.
class Cursor final : public Reader {
 public:
  /// The Log keeps lines for a consumer until it releases them. A viewer sees whatever happens to be kept.
  enum class Role { consumer, viewer };

  Cursor(Log& log, Role role);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() override;

  Excerpt read(LineNumber from, std::size_t max_bytes) override;
  void release(LineNumber upto) override;
  void keep_only_newest(std::uint64_t bytes) override;

  /// A `slice` of the nearest lines that are kept, valid as long as an Excerpt. It is empty if there are
  /// none, or if they must be loaded first: then `is_loading` holds until the Log's `changed`. Even an
  /// empty one lies past the lines that are known to be lost, so ask again from there.
  LineRange fetch(LineNumber at, Direction direction, std::size_t max_bytes);
  bool is_loading() const { return pending_ != nullptr; }

  /// Gives up the lines that were loaded last.
  Block unload();

  /// Null once the Log is destroyed, which only a viewer may outlive.
  const Log* log() const { return log_; }

  // For the Log and the Journal.
  bool is_viewer() const { return role_ == Role::viewer; }
  bool is_limited() const { return limit_ > 0; }
  LineNumber released() const { return released_; }
  void apply_limit();
  void finish_load(SegmentRead::Outcome outcome);
  void detach();

 private:
  bool has_loaded(LineNumber line) const;
  void start_load(SegmentRead request);
  LineRange lines_from(const Block& block, LineNumber from);

  Log* log_;
  Role role_;
  LineNumber released_ = 0;
  std::uint64_t limit_ = 0;  // Of `keep_only_newest`.

  std::shared_ptr<PendingLoad> pending_;
  Block loaded_;
  LineNumber loaded_for_ = 0;  // The lines between this and `loaded_` are damaged.
  Bookmark in_file_;
  Bookmark in_block_;
};

}  // namespace pillion::logs
