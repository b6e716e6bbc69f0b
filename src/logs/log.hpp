#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "logs/cursor.hpp"
#include "logs/segment_index.hpp"

namespace pillion::logs {

class Store;

/// Where lines take room.
enum class Tier { memory, disk };

/// How readily a Log's oldest lines in a Tier are dropped. The greatest goes first.
struct DropPriority {
  /// A Reader still needs them; none does; their process is gone.
  enum class Status { owed, released, orphaned };

  bool stuck;  ///< They wait in memory for a folder that cannot be written.
  Status status;
  std::uint64_t size;  ///< Of all that the Log has in the Tier.
  auto operator<=>(const DropPriority&) const = default;
};

/// The lines of one process: the older in the journal's segments, the newer in memory until they are written
/// there. Without a journal they are simply never written. Call from the loop's thread.
class Log final : public Lines {
 public:
  Log(Store& store, SegmentIndex index, const FolderScan& scan);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() override;

  LineNumber end() const override { return end_; }
  std::unique_ptr<Reader> open_reader() override;
  void skip_to(LineNumber number) override;
  void note(Source source, std::string_view text) override;

  const std::string& name() const { return name_; }

  /// The number of the oldest line that is kept.
  LineNumber begin() const;

  void append(std::string_view records, std::uint64_t count);

  /// Numbers lines that there was no memory for, so that every reader counts them as lost.
  void lose(std::uint64_t count);

  // For its Cursors.
  Store& store() const { return store_; }
  void add_cursor(Cursor& cursor) { cursors_.push_back(&cursor); }
  void remove_cursor(Cursor& cursor);
  /// The `nearest` segment or unwritten block.
  const Extent* nearest_extent(LineNumber at, Direction direction) const;
  /// Null unless the line is in memory.
  const Block* block_with(LineNumber line) const;
  std::uint64_t bytes_after(const Extent& extent) const { return position_ - extent.position - extent.bytes; }
  std::string path_of(const Extent& segment) const { return segment_path(index_.directory(), segment.first); }
  void warn_of_damage(const std::string& path);
  /// Frees the memory of lines that no Reader needs.
  void free_released();

  // For the Store.
  std::uint64_t disk_size() const { return index_.size(); }
  bool has_cursors() const { return !cursors_.empty(); }
  std::optional<DropPriority> drop_priority(Tier tier) const;
  void drop_oldest(Tier tier);
  void drop_cache();

  // For the Journal.
  SegmentWrite plan_write(std::uint64_t segment_size);
  void finish_write(SegmentWrite::Outcome& outcome);
  bool has_unwritten() const { return !unwritten_.empty() || sealed_ < end_; }
  std::uint64_t unwritten_bytes() const { return unwritten_bytes_; }
  LineNumber unwritten_lines() const { return unwritten_.empty() ? 0 : end_ - unwritten_.front().first; }
  /// Drops released lines from the disk, as many as wait to be written.
  void make_way_on_disk();
  void set_stuck(bool stuck);

  // For the Syncer.
  /// The oldest line that a destination waits for. One that keeps only the newest waits for none.
  LineNumber first_owed() const;
  LineNumber written_end() const { return index_.segments().empty() ? 0 : index_.segments().back().end; }
  /// Of the segments with lines from `first` on, and then of their folder.
  void add_paths_from(LineNumber first, std::vector<std::string>& paths) const;

  /// Set by the Store. On the turn in which it gets a process it is `opening`, and keeps every line for the
  /// Readers that may be about to open.
  enum class State { orphaned, opening, open };
  State state = State::orphaned;

 private:
  /// No Reader needs a line below this.
  LineNumber released() const;
  void add_to_memory(const LineRange& lines);
  void announce();
  void uncache(LineNumber upto);

  bool stuck_ = false;
  bool warned_of_damage_;
  Store& store_;
  std::string name_;
  SegmentIndex index_;
  std::deque<Block> unwritten_;
  std::uint64_t unwritten_bytes_ = 0;
  std::vector<Block> cached_;  // Written, and kept so that a Reader that keeps up needs no load.
  std::vector<Cursor*> cursors_;

  LineNumber end_;
  std::uint64_t position_ = 0;  // The bytes of all its records so far.
  LineNumber sealed_ = 0;       // A block that begins below this has been handed to the disk's thread.
};

}  // namespace pillion::logs
