#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "logs/block.hpp"

/// Finding and reading the journal's files, whatever they hold; docs/logs.md has the format. Blocking, for
/// any thread.
///
/// A segment is a file of consecutive lines, named for the first. A marker is an empty file, named for the
/// number that follows the last line, so that no number is used twice even if lines are lost.
namespace pillion::logs {

std::string process_directory(const std::string& journal_dir, std::string_view name);
/// Where the marker goes when the process's own directory does not take it.
std::string fallback_directory(const std::string& directory);
std::string segment_path(const std::string& directory, LineNumber first);
std::string marker_path(const std::string& directory, LineNumber end);

/// The lines in a segment's bytes whose numbers are certain, given the numbers that the segment spans.
std::vector<LineRange> numbered_ranges(std::string_view bytes, LineNumber first, LineNumber end);

/// What the journal holds of one process.
struct FolderScan {
  std::string name;
  std::vector<Extent> segments{};
  LineNumber end = 0;
  std::optional<LineNumber> marker{};  ///< The highest.
  bool damaged = false;                ///< Its last segment is damaged.
  std::string fallback_marker{};       ///< Its path, if the fallback directory has one.
  std::filesystem::file_time_type changed_at{};
};

/// Lists the files and checks each process's last segment. It changes nothing.
Result<FolderScan> scan_process(const std::string& journal_dir, const std::string& name);
Result<std::vector<FolderScan>> scan_journal(const std::string& journal_dir);

/// Deletes a process's segments and markers, and its folders if nothing else is in them.
void remove_process_files(const std::string& directory);

/// Where a line begins in the segment or block whose first line is `extent`.
struct Bookmark {
  LineNumber extent = 0;
  LineNumber line = 0;
  std::uint64_t offset = 0;
};

/// Asks for a `slice` of a segment.
struct SegmentRead {
  std::string path;
  Extent segment;
  LineNumber at = 0;
  Direction direction = Direction::forward;
  std::size_t max_bytes = 0;
  Bookmark bookmark{};  ///< From the last read; if it is for `at`, it saves reading the whole file.

  struct Outcome {
    /// The nearest readable lines. If there are none it is empty, and lies at the segment's far end.
    Block block;
    Bookmark next{};
  };

  /// Fails only for want of descriptors or memory, when a later try may succeed.
  Result<Outcome> perform() const;
};

}  // namespace pillion::logs
