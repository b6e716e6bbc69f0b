#include "logs/segment.hpp"

#include <fcntl.h>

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

constexpr std::string_view spare_folder = ".unwritten";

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
Result<> check_last_segment(const std::string& directory, Survey& survey) {
  Extent& last = survey.segments.back();
  const auto bytes = read_part(segment_path(directory, last.first), 0, last.bytes);
  if (!bytes) return std::unexpected(bytes.error());
  const Run sound = Run::parse(*bytes, last.first);
  const std::uint64_t unsound = last.bytes - sound.records.size();
  if (last.end == last.first || last.end < sound.end) {
    // One more than is possible, so that `numbered_runs` never counts back from this guess.
    last.end = sound.end + (unsound == 0 ? 0 : most_lines_in(unsound) + 1);
  }
  survey.damaged = unsound > 0 || sound.end < last.end;
  survey.end = std::max(survey.end, last.end);
  return {};
}

Result<Survey> survey_process(const std::string& directory, std::string name) {
  Survey survey{std::move(name)};
  std::map<LineNumber, std::uint64_t> sizes;
  std::set<LineNumber> bounds;
  std::error_code error;
  for (const auto& entry : entries_of(directory, error)) {
    const auto number = parse_integer<LineNumber>(entry.path().stem().native());
    std::error_code gone;
    const std::uint64_t size = entry.file_size(gone);
    if (!number || *number > highest_line || gone) continue;
    if (entry.path() == segment_path(directory, *number)) {
      sizes[*number] = size;
    } else if (entry.path() == marker_path(directory, *number)) {
      survey.marker = std::max(survey.marker.value_or(0), *number);
    } else {
      continue;
    }
    bounds.insert(*number);
    survey.end = std::max(survey.end, *number);
  }
  // Any other failure is this process's alone, and its first write will tell of it.
  if (is_shortage(error.value())) return fail_errno(directory, error.value());
  for (const auto& [first, size] : sizes) {
    const auto next = bounds.upper_bound(first);
    survey.segments.push_back({first, next == bounds.end() ? first : *next, size});
  }
  if (survey.segments.empty()) return survey;
  if (const Result<> checked = check_last_segment(directory, survey); !checked)
    return std::unexpected(checked.error());
  return survey;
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

/// Adds what the spare directory knows.
Result<> add_spare_marker(const std::string& directory, Survey& survey) {
  const auto spare = survey_process(spare_directory(directory), {});
  if (!spare) return std::unexpected(spare.error());
  if (!spare->marker) return {};
  survey.spare_marker = marker_path(spare_directory(directory), *spare->marker);
  survey.end = std::max(survey.end, spare->end);
  return {};
}

Loaded loaded_from(const Run& run, const Load& request, std::string_view bytes, std::uint64_t offset) {
  const auto after = static_cast<std::uint64_t>(run.records.end() - bytes.begin());
  return {Block::copy_of(run), {request.segment.first, run.end, offset + after}};
}

std::optional<std::uint64_t> known_offset(const Load& request) {
  if (request.direction == Direction::backward) return std::nullopt;
  if (request.at <= request.segment.first) return 0;
  if (request.bookmark.segment != request.segment.first || request.bookmark.line != request.at)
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

std::string spare_directory(const std::string& directory) {
  return format("{}/{}/{}", parent_directory(directory), spare_folder, base_name(directory));
}

std::string segment_path(const std::string& directory, LineNumber first) {
  return format("{}/{:020}.log", directory, first);
}

std::string marker_path(const std::string& directory, LineNumber end) {
  return format("{}/{:020}.end", directory, end);
}

std::vector<Run> numbered_runs(std::string_view bytes, LineNumber first, LineNumber end) {
  std::vector<Run> runs{Run::parse(bytes, first, end - first)};
  const Run front = runs.front();
  std::string_view rest = bytes.substr(front.records.size());
  LineNumber number = front.end;
  while (!rest.empty() && front.end < end) {
    const Run run = Run::parse(rest, number);
    if (!run.empty()) runs.push_back(run);
    rest.remove_prefix(run.empty() ? std::min(rest.find('\n'), rest.size() - 1) + 1 : run.records.size());
    number = run.empty() ? number + 1 : run.end;
  }
  if (number != end && runs.size() > 1) {
    // The damage made or destroyed newlines. Only the lines after all of it can be counted, from the end.
    const Run back = runs.back();
    const std::uint64_t count = back.end - back.first;
    const std::size_t between = back.records.begin() - front.records.end();
    runs.resize(1);
    if (back.records.end() == bytes.end() && count <= end - front.end &&
        end - front.end - count <= most_lines_in(between)) {
      runs.push_back({end - count, end, back.records});
    }
  }
  if (front.empty()) runs.erase(runs.begin());
  return runs;
}

Result<std::vector<Survey>> survey_journal(const std::string& journal_dir) {
  std::vector<Survey> surveys;
  std::error_code error;
  std::set<std::string> names = processes_in(journal_dir, error);
  if (error) return fail_errno(journal_dir, error.value());
  const std::set<std::string> with_spare = processes_in(format("{}/{}", journal_dir, spare_folder), error);
  names.insert(with_spare.begin(), with_spare.end());
  for (const std::string& name : names) {
    const std::string directory = process_directory(journal_dir, name);
    auto survey = survey_process(directory, name);
    if (!survey) return std::unexpected(survey.error());
    const Result<> added = with_spare.contains(name) ? add_spare_marker(directory, *survey) : Result<>();
    if (!added) return std::unexpected(added.error());
    surveys.push_back(std::move(*survey));
  }
  return surveys;
}

Result<Loaded> load(const Load& request) {
  const Extent& segment = request.segment;
  if (const auto offset = known_offset(request)) {
    const std::uint64_t size = std::min<std::uint64_t>(request.max_bytes, segment.bytes) + largest_record;
    const auto bytes = read_part(request.path, *offset, size);
    if (!bytes) return std::unexpected(bytes.error());
    const LineNumber first = std::max(request.at, segment.first);
    const Run run = Run::parse(*bytes, first, segment.end - first).head(request.max_bytes);
    if (!run.empty()) return loaded_from(run, request, *bytes, *offset);
  }
  const auto bytes = read_part(request.path, 0, segment.bytes);
  if (!bytes) return std::unexpected(bytes.error());
  std::vector<Run> runs = numbered_runs(*bytes, segment.first, segment.end);
  const bool forward = request.direction == Direction::forward;
  if (!forward) std::ranges::reverse(runs);
  for (const Run& whole : runs) {
    const Run run = slice(whole, request.at, request.direction, request.max_bytes);
    if (!run.empty()) return loaded_from(run, request, *bytes, 0);
  }
  const LineNumber far_end = forward ? segment.end : segment.first;
  return Loaded{Block::copy_of({far_end, far_end})};
}

}  // namespace pillion::logs
