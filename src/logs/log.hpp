#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "logs/lines.hpp"
#include "logs/shelf.hpp"

namespace pillion::logs {

class Store;

/// The lines of one process: the older on its Shelf, the newer in memory until they are written there.
/// Without a journal they are simply never written. Call from the loop's thread.
class Log final : public Lines {
 public:
  /// Where lines take room.
  enum class Tier { memory, disk };

  /// How readily the oldest lines in a tier are given up, the greatest first.
  struct Spare {
    enum class Need { owed, released, orphaned };
    bool stuck;  ///< They wait in memory for a folder that cannot be written.
    Need need;
    std::uint64_t size;
    auto operator<=>(const Spare&) const = default;
  };

  Log(Store& store, std::string name, Shelf shelf, LineNumber end, bool damage_told);

  LineNumber end() const override { return end_; }
  std::unique_ptr<Reader> open_reader() override;
  std::uint64_t bytes_from(LineNumber from) const;
  Excerpt read(LineNumber from, std::size_t max_bytes);
  void release(LineNumber upto);
  void keep_only_newest(std::uint64_t bytes);
  void skip_to(LineNumber number) override;
  void note(Source source, std::string_view text) override;

  const std::string& name() const { return name_; }

  /// A process of this name exists: its lines are not those of an earlier configuration.
  void adopt() { orphaned_ = false; }
  void append(std::string_view records, std::uint64_t count);

  /// Numbers lines that there was no memory for, so that every reader counts them as lost.
  void lose(std::uint64_t count);

  /// The number of the oldest line that is kept.
  LineNumber begin() const;

  /// A `slice` of the lines for a browser, or what to load for one; released lines too. Empty at either end.
  std::variant<Block, Load> browse(LineNumber at, Direction direction, std::size_t max_bytes) const;

  /// While this is held, more released lines stay in memory, so that a burst does not outrun a follower.
  [[nodiscard]] Subscription linger() const { return followers_; }

  // For the Store.
  std::optional<Spare> spare(Tier tier) const;
  void drop_oldest(Tier tier);
  void drop_cache();

  // For the Journal.
  Errand errand(std::uint64_t segment_size);
  void finish_errand(Errand::Outcome& outcome);
  bool has_unwritten() const { return !fresh_.empty() || sealed_ < end_; }
  std::uint64_t unwritten_bytes() const { return fresh_bytes_; }
  LineNumber unwritten_lines() const { return fresh_.empty() ? 0 : end_ - fresh_.front().first; }
  /// Drops released lines from the disk, as many as wait to be written.
  void make_way_on_disk();
  void set_stuck(bool stuck);
  std::optional<Load> wanted_load(std::size_t max_bytes) const;
  void finish_load(const Load& request, Loaded loaded);

 private:
  /// Lines that are also on the shelf. Those from `from` up to the block's first are lost.
  struct Cached {
    LineNumber from;
    Block block;
  };

  const Extent* extent_from(LineNumber number) const;
  bool is_released(const Extent& extent) const;
  Excerpt excerpt_of(const Block& block, LineNumber from, std::size_t max_bytes);
  void add_to_memory(const Run& run);
  void announce();
  void tidy();
  void cache(LineNumber from, Block block);
  void uncache(LineNumber after, LineNumber upto);

  Store& store_;
  std::string name_;
  Shelf shelf_;
  std::deque<Block> fresh_;
  std::uint64_t fresh_bytes_ = 0;
  std::map<LineNumber, Cached> cached_;  // By end.

  LineNumber end_;
  std::uint64_t position_ = 0;
  LineNumber sealed_ = 0;  // A block that begins below this has been handed to the disk's thread.
  LineNumber released_ = 0;
  std::uint64_t keep_ = 0;

  LineNumber wanted_ = 0;  // Where the last read found nothing at hand.
  Bookmark in_file_;
  Bookmark in_block_;
  bool stuck_ = false;
  bool orphaned_ = true;
  bool damage_told_;
  Subscription followers_ = std::make_shared<char>();
};

}  // namespace pillion::logs
