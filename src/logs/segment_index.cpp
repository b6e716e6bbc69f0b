#include "logs/segment_index.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cstdio>
#include <span>
#include <utility>

#include "base/fd.hpp"
#include "base/file.hpp"

namespace pillion::logs {
namespace {

std::uint64_t room_for(const Extent& segment) { return std::max<std::uint64_t>(segment.bytes, 4096); }

/// On failure errno says why.
Fd open_to_append(const std::string& path, int flags) {
  const auto attempt = [&] {
    return Fd(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0600));
  };
  Fd file = attempt();
  if (!file && errno == ENOENT && make_private_directories(parent_directory(path))) file = attempt();
  return file;
}

/// Where it can, without a descriptor. On failure errno says why.
bool make_empty_file(const std::string& path) {
  return ::mknod(path.c_str(), S_IFREG | 0600, 0) == 0 || open_to_append(path, O_CREAT);
}

/// Moves the marker from `from`, or makes a new one.
Result<> put_marker(const std::string& directory, std::optional<LineNumber> from, LineNumber to) {
  const std::string path = marker_path(directory, to);
  if (from && ::rename(marker_path(directory, *from).c_str(), path.c_str()) == 0) return {};
  if (!make_empty_file(path)) return fail_errno(path);
  // Left inside a segment that grows, the old one would hide the lines after it.
  if (from && from != to) ::unlink(marker_path(directory, *from).c_str());
  return {};
}

/// The segment's file, unless someone has changed or removed it.
Fd reopen(const std::string& directory, const Extent& segment) {
  Fd file = open_to_append(segment_path(directory, segment.first), 0);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || std::cmp_not_equal(status.st_size, segment.bytes))
    return {};
  return file;
}

/// How many of the blocks continue the segment before it is full or their numbers jump.
std::size_t fitting(std::span<const Block> blocks, Extent segment, std::uint64_t segment_size) {
  std::size_t count = 0;
  for (; count < blocks.size() && blocks[count].first == segment.end && segment.bytes < segment_size;
       ++count) {
    segment.end = blocks[count].end;
    segment.bytes += blocks[count].bytes;
  }
  return count;
}

/// Grows `segment` by each block that is written whole.
Result<> write_blocks(const Fd& file, const std::string& path, std::span<const Block> blocks,
                      Extent& segment) {
  for (const Block& block : blocks) {
    if (const Result<> written = write_all(file.get(), *block.text); !written) {
      std::ignore = ::ftruncate(file.get(), static_cast<off_t>(segment.bytes));
      return fail_errno(path, written.error().code);
    }
    segment.end = block.end;
    segment.bytes += block.bytes;
  }
  return {};
}

/// Writes as many of the blocks as belong in one segment, and takes them off.
Result<> write_segment(const SegmentWrite& write, std::span<const Block>& blocks,
                       SegmentWrite::Outcome& outcome) {
  const bool is_first = outcome.written.empty();
  Extent segment = write.open.value_or(Extent{});
  Fd file;
  if (is_first && write.open && fitting(blocks, segment, write.segment_size) > 0) {
    file = reopen(write.directory, segment);
  }
  if (!file) segment = {blocks.front().first, blocks.front().first, 0, blocks.front().position};
  const std::string path = segment_path(write.directory, segment.first);
  const auto batch = blocks.first(fitting(blocks, segment, write.segment_size));
  blocks = blocks.subspan(batch.size());

  // The marker moves first: after a crash the numbers are then known to be used, and none is given out again.
  const bool leave_marker = (write.marker_in_use || !is_first) && outcome.marker != segment.end;
  Result<> result =
      put_marker(write.directory, leave_marker ? std::nullopt : outcome.marker, batch.back().end);
  if (!result) return result;
  outcome.marker = batch.back().end;

  if (!file) file = open_to_append(path, O_CREAT | O_TRUNC);
  Extent& grown = outcome.written.emplace_back(segment);
  result = file ? write_blocks(file, path, batch, grown) : fail_errno(path);
  if (!result && put_marker(write.directory, outcome.marker, grown.end)) outcome.marker = grown.end;
  if (grown.bytes == 0) ::unlink(path.c_str());
  return result;
}

/// Puts the extra marker at the write's end: in the process's directory, or else in the fallback one.
Result<> put_extra_marker(const SegmentWrite& write, SegmentWrite::Outcome& outcome) {
  const std::string old = outcome.extra_marker.value_or(write.extra_marker);
  for (const std::string& directory : {write.directory, fallback_directory(write.directory)}) {
    std::string path = marker_path(directory, write.end);
    if (::rename(old.c_str(), path.c_str()) != 0 && !make_empty_file(path)) continue;
    if (old != path) ::unlink(old.c_str());
    outcome.extra_marker = std::move(path);
    return {};
  }
  const int cause = errno;
  return fail_errno(write.directory, cause);
}

Result<> change_files(const SegmentWrite& write, SegmentWrite::Outcome& outcome) {
  for (const std::string& path : write.removals) ::unlink(path.c_str());
  // Left among the lines that are about to be written, it would cut their segment short.
  const bool has_extra_marker = !write.extra_marker.empty();
  if (has_extra_marker && !put_extra_marker(write, outcome)) ::unlink(write.extra_marker.c_str());

  if (write.blocks.empty() && write.marker && !file_exists(marker_path(write.directory, *write.marker)))
    outcome.marker.reset();

  Result<> result;
  for (std::span<const Block> rest = write.blocks; !rest.empty() && result;)
    result = write_segment(write, rest, outcome);

  if (outcome.marker.value_or(0) < write.end) {
    const Result<> marked = put_extra_marker(write, outcome);
    return result ? marked : result;
  }
  if (has_extra_marker) {
    if (outcome.extra_marker && outcome.extra_marker != marker_path(write.directory, write.end))
      ::unlink(outcome.extra_marker->c_str());
    outcome.extra_marker = "";
  }
  return result;
}

/// False where only a folder inside has run out, as under a quota of its own.
bool is_full(const std::string& journal_dir) {
  constexpr std::uint64_t scraps = std::uint64_t{1} << 20U;
  struct statvfs disk{};
  if (::statvfs(journal_dir.c_str(), &disk) != 0) return errno == ENOENT;  // There was no room to make it.
  return disk.f_bavail * disk.f_frsize < scraps || (disk.f_files > 0 && disk.f_favail == 0);
}

}  // namespace

SegmentWrite::Outcome SegmentWrite::perform(const WriteGuard& guard) const {
  Outcome outcome{.marker = marker};
  try {
    Result<> result = guard ? guard() : Result<>();
    if (result) result = change_files(*this, outcome);
    if (!result) outcome.error = std::move(result.error());
    outcome.disk_full =
        outcome.error && is_out_of_room(*outcome.error) && is_full(parent_directory(directory));
  } catch (const std::bad_alloc&) {
    outcome.error = Error{"out of memory", ENOMEM};  // Short enough to need none.
  }
  std::erase_if(outcome.written, [this](const Extent& segment) {
    return segment.bytes == 0 || (open && segment.first == open->first && segment.end == open->end);
  });
  return outcome;
}

SegmentIndex::SegmentIndex(std::string directory, const FolderScan& scan, bool repair)
    : directory_(std::move(directory)),
      segments_(scan.segments),
      marker_(scan.marker),
      extra_marker_(scan.fallback_marker),
      appendable_(!scan.damaged) {
  std::uint64_t position = 0;
  for (Extent& segment : segments_) {
    segment.position = std::exchange(position, position + segment.bytes);
    size_ += room_for(segment);
  }
  if (!repair || scan.end == marker_.value_or(0)) return;
  // A marker inside the last segment would cut it short once another segment follows.
  const bool stale = !segments_.empty() && marker_ > segments_.back().first && marker_ < segments_.back().end;
  if (put_marker(directory_, stale ? marker_ : std::nullopt, scan.end)) marker_ = scan.end;
}

void SegmentIndex::drop_oldest() {
  const Extent oldest = segments_.front();
  std::string segment = segment_path(directory_, oldest.first);
  std::string marker = marker_path(directory_, oldest.end);
  removals_.reserve(removals_.size() + 2);
  segments_.erase(segments_.begin());
  size_ -= room_for(oldest);
  removals_.push_back(std::move(segment));
  if (marker_ != oldest.end) removals_.push_back(std::move(marker));
}

SegmentWrite SegmentIndex::plan_write(std::vector<Block> blocks, LineNumber end, std::uint64_t segment_size) {
  segments_.reserve(segments_.size() + blocks.size());
  SegmentWrite write{directory_, removals_, std::move(blocks), segment_size};
  write.end = end;
  write.extra_marker = extra_marker_;
  write.marker = marker_;
  if (segments_.empty()) return write;
  write.marker_in_use = marker_ == segments_.back().end;
  if (appendable_) write.open = segments_.back();
  return write;
}

void SegmentIndex::note(SegmentWrite::Outcome& outcome) {
  for (const Extent& segment : outcome.written) {
    if (!segments_.empty() && segments_.back().first == segment.first) {
      size_ -= room_for(segments_.back());
      segments_.pop_back();
    }
    segments_.push_back(segment);
    size_ += room_for(segment);
    appendable_ = true;
  }
  marker_ = outcome.marker;
  if (outcome.extra_marker) extra_marker_.swap(*outcome.extra_marker);
  removals_.clear();
}

}  // namespace pillion::logs
