#include "logs/segment.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/shortage.hpp"
#include "base/text.hpp"

namespace pillion::logs {
namespace {

/// Begins the folder of a process whose name is too long to be encoded. No encoded name begins so.
constexpr std::string_view unencoded_mark = "%-";

namespace fs = std::filesystem;

constexpr std::size_t smallest_record = Record::prefix_size + 1;
constexpr std::size_t largest_record = smallest_record + message_limit;

/// Well above any segment that Pillion writes. What a file holds beyond it counts as damage.
constexpr std::uint64_t read_limit = std::uint64_t{8} << 20U;

constexpr std::string_view fallback_folder = ".unwritten";

/// An error that passes must not be taken for damage.
constexpr int read_tries = 8;

/// A file that is gone or stays unreadable gives nothing.
Result<std::string> read_part(const std::string& path, std::uint64_t offset, std::uint64_t size) {
  std::string bytes(std::min(size, read_limit), '\0');
  int shortage = 0;
  for (int tries = 0; tries < read_tries; ++tries) {
    const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    const ssize_t count =
        file ? ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) : -1;
    if (count >= 0) {
      bytes.resize(count);
      return bytes;
    }
    if (errno == ENOENT) return "";
    if (is_shortage(errno)) shortage = errno;
  }
  if (shortage != 0) return fail_errno(path, shortage);
  return "";
}

/// The most lines that this many damaged bytes can have been.
std::uint64_t most_lines_in(std::size_t bytes) { return (bytes / smallest_record) + 1; }

std::vector<fs::directory_entry> entries_of(const std::string& directory, std::error_code& error) {
  std::vector<fs::directory_entry> entries;
  for (int tries = 0; tries < read_tries; ++tries) {
    entries.clear();
    for (fs::directory_iterator entry(directory, error); !error && entry != fs::end(entry);
         entry.increment(error)) {
      entries.push_back(*entry);
    }
    if (!error || error.value() == ENOENT) break;
  }
  return entries;
}

/// The marker may be missing or, after a power cut, older than the lines.
Result<> check_last_segment(const std::string& directory, FolderScan& scan) {
  Extent& last = scan.segments.back();
  const auto bytes = read_part(segment_path(directory, last.first), 0, last.bytes);
  if (!bytes) return std::unexpected(bytes.error());
  const LineRange sound = LineRange::parse(*bytes, last.first);
  const std::uint64_t unsound = last.bytes - sound.records.size();
  if (last.end == last.first || last.end < sound.end) {
    // One more than is possible, so that `numbered_ranges` never counts back from this guess.
    last.end = sound.end + (unsound == 0 ? 0 : most_lines_in(unsound) + 1);
  }
  scan.damaged = unsound > 0 || sound.end < last.end;
  scan.end = std::max(scan.end, last.end);
  return {};
}

Result<FolderScan> scan_folder(const std::string& directory, std::string name) {
  FolderScan scan{std::move(name)};
  std::map<LineNumber, std::uint64_t> sizes;
  std::set<LineNumber> bounds;
  std::error_code error;
  scan.changed_at = fs::last_write_time(directory, error);
  for (const auto& entry : entries_of(directory, error)) {
    const auto number = parse_integer<LineNumber>(entry.path().stem().native());
    std::error_code gone;
    const std::uint64_t size = entry.file_size(gone);
    if (!number || *number > highest_line || gone) continue;
    if (entry.path() == segment_path(directory, *number)) {
      sizes[*number] = size;
    } else if (entry.path() == marker_path(directory, *number)) {
      scan.marker = std::max(scan.marker.value_or(0), *number);
    } else {
      continue;
    }
    bounds.insert(*number);
    scan.end = std::max(scan.end, *number);
  }
  // Any other failure is this process's alone, and its first write will tell of it.
  if (is_shortage(error.value())) return fail_errno(directory, error.value());
  for (const auto& [first, size] : sizes) {
    const auto next = bounds.upper_bound(first);
    scan.segments.push_back({first, next == bounds.end() ? first : *next, size});
  }
  if (scan.segments.empty()) return scan;
  if (const Result<> checked = check_last_segment(directory, scan); !checked)
    return std::unexpected(checked.error());
  return scan;
}

/// The names of the processes that have a folder here.
std::set<std::string> processes_in(const std::string& directory, std::error_code& error) {
  std::set<std::string> names;
  for (const auto& entry : entries_of(directory, error)) {
    const std::string folder = entry.path().filename();
    const auto name =
        folder.starts_with(unencoded_mark) ? folder.substr(unencoded_mark.size()) : percent_decode(folder);
    std::error_code gone;
    if (name && entry.path() == process_directory(directory, *name) && entry.is_directory(gone))
      names.insert(*name);
  }
  return names;
}

SegmentRead::Outcome loaded_from(const LineRange& range, const SegmentRead& request, std::string_view bytes,
                                 std::uint64_t offset) {
  const auto after = static_cast<std::uint64_t>(range.records.end() - bytes.begin());
  return {Block::copy_of(range), {request.segment.first, range.end, offset + after}};
}

std::optional<std::uint64_t> known_offset(const SegmentRead& request) {
  if (request.direction == Direction::backward) return std::nullopt;
  if (request.at <= request.segment.first) return 0;
  if (request.bookmark.extent != request.segment.first || request.bookmark.line != request.at)
    return std::nullopt;
  return request.bookmark.offset;
}

}  // namespace

std::string process_directory(const std::string& journal_dir, std::string_view name) {
  const bool dotted = name.starts_with('.');
  std::string path = journal_dir + (dotted ? "/%2E" : "/");
  // Only ASCII is encoded: at three times its size, a name of 29 Chinese characters would fit no directory.
  for (const char byte : name.substr(dotted ? 1 : 0)) {
    const std::string letter(1, byte);
    path += static_cast<unsigned char>(byte) < 0x80 ? percent_encode(letter) : letter;
  }
  if (base_name(path).size() <= NAME_MAX) return path;
  return format("{}/{}{}", journal_dir, unencoded_mark, name);
}

std::string fallback_directory(const std::string& directory) {
  return format("{}/{}/{}", parent_directory(directory), fallback_folder, base_name(directory));
}

std::string segment_path(const std::string& directory, LineNumber first) {
  return format("{}/{:020}.log", directory, first);
}

std::string marker_path(const std::string& directory, LineNumber end) {
  return format("{}/{:020}.end", directory, end);
}

std::vector<LineRange> numbered_ranges(std::string_view bytes, LineNumber first, LineNumber end) {
  std::vector<LineRange> ranges{LineRange::parse(bytes, first, end - first)};
  const LineRange front = ranges.front();
  std::string_view rest = bytes.substr(front.records.size());
  LineNumber number = front.end;
  while (!rest.empty() && front.end < end) {
    const LineRange range = LineRange::parse(rest, number);
    if (!range.empty()) ranges.push_back(range);
    rest.remove_prefix(range.empty() ? std::min(rest.find('\n'), rest.size() - 1) + 1 : range.records.size());
    number = range.empty() ? number + 1 : range.end;
  }
  if (number != end && ranges.size() > 1) {
    // The damage made or destroyed newlines. Only the lines after all of it can be counted, from the end.
    const LineRange back = ranges.back();
    const std::uint64_t count = back.end - back.first;
    const std::size_t between = back.records.begin() - front.records.end();
    ranges.resize(1);
    if (back.records.end() == bytes.end() && count <= end - front.end &&
        end - front.end - count <= most_lines_in(between)) {
      ranges.push_back({end - count, end, back.records});
    }
  }
  if (front.empty()) ranges.erase(ranges.begin());
  return ranges;
}

Result<FolderScan> scan_process(const std::string& journal_dir, const std::string& name) {
  const std::string directory = process_directory(journal_dir, name);
  auto scan = scan_folder(directory, name);
  const std::string fallback_path = fallback_directory(directory);
  if (!scan || !file_exists(fallback_path)) return scan;
  auto fallback = scan_folder(fallback_path, {});
  if (!fallback) return fallback;
  if (!fallback->marker) return scan;
  scan->fallback_marker = marker_path(fallback_path, *fallback->marker);
  scan->end = std::max(scan->end, fallback->end);
  return scan;
}

Result<std::vector<FolderScan>> scan_journal(const std::string& journal_dir) {
  std::vector<FolderScan> scans;
  std::error_code error;
  std::set<std::string> names = processes_in(journal_dir, error);
  if (error) return fail_errno(journal_dir, error.value());
  names.merge(processes_in(format("{}/{}", journal_dir, fallback_folder), error));
  for (const std::string& name : names) {
    auto scan = scan_process(journal_dir, name);
    if (!scan) return std::unexpected(scan.error());
    scans.push_back(std::move(*scan));
  }
  return scans;
}

void remove_process_files(const std::string& directory) {
  for (const std::string& folder : {directory, fallback_directory(directory)}) {
    std::error_code ignored;
    for (const auto& entry : entries_of(folder, ignored)) {
      const LineNumber number = parse_integer<LineNumber>(entry.path().stem().native()).value_or(0);
      if (entry.path() == segment_path(folder, number) || entry.path() == marker_path(folder, number))
        ::unlink(entry.path().c_str());
    }
    ::rmdir(folder.c_str());
  }
}

Result<SegmentRead::Outcome> SegmentRead::perform() const {
  if (const auto offset = known_offset(*this)) {
    const std::uint64_t size = std::min<std::uint64_t>(max_bytes, segment.bytes) + largest_record;
    const auto bytes = read_part(path, *offset, size);
    if (!bytes) return std::unexpected(bytes.error());
    const LineNumber first = std::max(at, segment.first);
    const LineRange range = LineRange::parse(*bytes, first, segment.end - first).head(max_bytes);
    if (!range.empty()) return loaded_from(range, *this, *bytes, *offset);
  }
  const auto bytes = read_part(path, 0, segment.bytes);
  if (!bytes) return std::unexpected(bytes.error());
  std::vector<LineRange> ranges = numbered_ranges(*bytes, segment.first, segment.end);
  const bool forward = direction == Direction::forward;
  if (!forward) std::ranges::reverse(ranges);
  for (const LineRange& whole : ranges) {
    const LineRange range = slice(whole, at, direction, max_bytes);
    if (!range.empty()) return loaded_from(range, *this, *bytes, 0);
  }
  const LineNumber far_end = forward ? segment.end : segment.first;
  return Outcome{Block::copy_of({far_end, far_end})};
}

}  // namespace pillion::logs
