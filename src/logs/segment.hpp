#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "logs/block.hpp"

/// Reading the journal's files, whatever they hold; docs/logs.md has the format. Blocking, for any thread.
namespace pillion::logs {

std::string process_directory(const std::string& journal_dir, std::string_view name);
/// Where the marker goes when the process's own directory does not take it.
std::string spare_directory(const std::string& directory);
std::string segment_path(const std::string& directory, LineNumber first);
std::string marker_path(const std::string& directory, LineNumber end);

/// The lines in a segment's bytes whose numbers are certain, given the numbers that the segment spans.
std::vector<Run> numbered_runs(std::string_view bytes, LineNumber first, LineNumber end);

/// What the journal holds of one process.
struct Survey {
  std::string name;
  std::vector<Extent> segments{};
  LineNumber end = 0;
  std::optional<LineNumber> marker{};  ///< The highest.
  bool damaged = false;                ///< The last segment is.
  std::string spare_marker{};          ///< Its path, if the spare directory has one.
};

/// Lists the files and checks each process's last segment. It changes nothing.
Result<std::vector<Survey>> survey_journal(const std::string& journal_dir);

/// Where in a segment's file a line begins.
struct Bookmark {
  LineNumber segment = 0;
  LineNumber line = 0;
  std::uint64_t offset = 0;
};

/// Asks for a `slice` of a segment.
struct Load {
  std::string path;
  Extent segment;
  LineNumber at = 0;
  Direction direction = Direction::forward;
  std::size_t max_bytes = 0;
  Bookmark bookmark{};  ///< From the last load; if it is for `at`, it saves reading the whole file.
};

struct Loaded {
  /// The nearest readable lines. If there are none it is empty, and lies at the segment's far end.
  Block block;
  Bookmark next{};
};

/// Fails only for want of descriptors or memory, when a later try may succeed.
Result<Loaded> load(const Load& request);

}  // namespace pillion::logs
