#pragma once

#include <optional>
#include <string>
#include <vector>

#include "logs/segment.hpp"

namespace pillion::logs {

/// Changes to one process's files. It owns all that it needs, so any thread may carry it out.
struct Errand {
  std::string directory;
  std::vector<std::string> removals{};
  std::vector<Block> blocks{};
  std::uint64_t segment_size = 0;
  std::optional<Extent> open{};  ///< The segment that may be appended to.
  std::optional<LineNumber> marker{};
  bool marker_in_use = false;  ///< A segment ends there.

  struct Outcome {
    std::vector<Extent> written{};  ///< Segments that are new or have grown.
    std::optional<LineNumber> marker{};
    std::optional<Error> error{};
  };

  /// Blocks. After a failure the files still hold whole records only.
  Outcome carry_out() const;
};

/// What the loop knows of one process's files. Only its constructor touches the disk, and only if `mend`.
class Shelf {
 public:
  Shelf() = default;
  Shelf(std::string directory, const Survey& survey, bool mend);

  const std::vector<Extent>& segments() const { return segments_; }

  /// The room that the segments take, counting a small file as the disk does.
  std::uint64_t size() const { return size_; }

  Load request(const Extent& segment, LineNumber at, Direction direction, std::size_t max_bytes) const;

  /// Forgets the oldest segment. Its file goes with the next errand.
  void drop_oldest();

  /// There is one errand at a time, and nothing is dropped until its outcome is noted.
  Errand errand(std::vector<Block> blocks, std::uint64_t segment_size);
  void note(const Errand::Outcome& outcome);

 private:
  std::string directory_;
  std::vector<Extent> segments_;
  std::uint64_t size_ = 0;
  std::optional<LineNumber> marker_;
  bool appendable_ = false;
  std::vector<std::string> removals_;
};

}  // namespace pillion::logs
