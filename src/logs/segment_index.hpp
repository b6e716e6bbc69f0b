#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "logs/segment.hpp"

namespace pillion::logs {

/// Changes to one process's files. It owns all that it needs, so any thread may perform it.
struct SegmentWrite {
  std::string directory;
  std::vector<std::string> removals{};
  std::vector<Block> blocks{};
  std::uint64_t segment_size = 0;
  std::optional<Extent> open{};  ///< The segment that may be appended to.
  std::optional<LineNumber> marker{};
  bool marker_in_use = false;  ///< A segment ends there.
  LineNumber end = 0;          ///< Of the process's lines, whether they are kept or not.
  /// The path of an extra marker, which stands for lines that are not written, so that readers can count
  /// them.
  std::string extra_marker{};

  struct Outcome {
    std::vector<Extent> written{};  ///< Segments that are new or have grown.
    std::optional<LineNumber> marker{};
    std::optional<std::string> extra_marker{};  ///< If it has changed.
    std::optional<Error> error{};
    bool disk_full = false;  ///< For every process, not just this one.
  };

  /// Blocks. After a failure the files still hold whole records only. A want of memory is a failure like any
  /// other, so the outcome always says what was written.
  Outcome perform(const WriteGuard& guard) const;
};

inline bool is_out_of_room(const Error& error) { return error.code == ENOSPC || error.code == EDQUOT; }

/// What the loop knows of one process's files. Only its constructor touches the disk, and only if `repair`.
class SegmentIndex {
 public:
  SegmentIndex(std::string directory, const FolderScan& scan, bool repair);

  const std::string& directory() const { return directory_; }
  const std::vector<Extent>& segments() const { return segments_; }

  /// The room that the segments take, counting a small file as the disk does.
  std::uint64_t size() const { return size_; }

  /// Forgets the oldest segment. Its file goes with the next write.
  void drop_oldest();

  /// There is one write at a time, and nothing is dropped until its outcome is noted.
  SegmentWrite plan_write(std::vector<Block> blocks, LineNumber end, std::uint64_t segment_size);
  /// Records what the write did. It allocates nothing, so it cannot fail.
  void note(SegmentWrite::Outcome& outcome);

 private:
  std::string directory_;
  std::vector<Extent> segments_;
  std::uint64_t size_ = 0;
  std::optional<LineNumber> marker_;
  std::string extra_marker_;
  bool appendable_ = false;
  std::vector<std::string> removals_;
};

}  // namespace pillion::logs
