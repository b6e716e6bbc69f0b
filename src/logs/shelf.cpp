#include "logs/shelf.hpp"

#include <fcntl.h>
#include <sys/stat.h>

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

/// Moves the marker from `from`, or makes a new one.
Result<> put_marker(const std::string& directory, std::optional<LineNumber> from, LineNumber to) {
  const std::string path = marker_path(directory, to);
  if (from && ::rename(marker_path(directory, *from).c_str(), path.c_str()) == 0) return {};
  if (!open_to_append(path, O_CREAT)) return fail_errno(path);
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
Result<> write_segment(const Errand& errand, std::span<const Block>& blocks, Errand::Outcome& outcome) {
  const bool is_first = outcome.written.empty();
  Extent segment = errand.open.value_or(Extent{});
  Fd file;
  if (is_first && errand.open && fitting(blocks, segment, errand.segment_size) > 0) {
    file = reopen(errand.directory, segment);
  }
  if (!file) segment = {blocks.front().first, blocks.front().first, 0, blocks.front().position};
  const std::string path = segment_path(errand.directory, segment.first);
  const auto batch = blocks.first(fitting(blocks, segment, errand.segment_size));
  blocks = blocks.subspan(batch.size());

  // The marker moves first: after a crash the numbers are then known to be used, and none is given out again.
  const bool leave_marker = (errand.marker_in_use || !is_first) && outcome.marker != segment.end;
  Result<> result =
      put_marker(errand.directory, leave_marker ? std::nullopt : outcome.marker, batch.back().end);
  if (!result) return result;
  outcome.marker = batch.back().end;

  if (!file) file = open_to_append(path, O_CREAT | O_TRUNC);
  result = file ? write_blocks(file, path, batch, segment) : fail_errno(path);
  if (!result && put_marker(errand.directory, outcome.marker, segment.end)) outcome.marker = segment.end;
  if (segment.bytes > 0) outcome.written.push_back(segment);
  if (segment.bytes == 0) ::unlink(path.c_str());
  return result;
}

}  // namespace

Errand::Outcome Errand::carry_out() const {
  for (const std::string& path : removals) ::unlink(path.c_str());
  Outcome outcome{.marker = marker};
  for (std::span<const Block> rest = blocks; !rest.empty() && !outcome.error;) {
    if (const Result<> written = write_segment(*this, rest, outcome); !written)
      outcome.error = written.error();
  }
  return outcome;
}

Shelf::Shelf(std::string directory, const Survey& survey, bool mend)
    : directory_(std::move(directory)),
      segments_(survey.segments),
      marker_(survey.marker),
      appendable_(!survey.damaged) {
  std::uint64_t position = 0;
  for (Extent& segment : segments_) {
    segment.position = std::exchange(position, position + segment.bytes);
    size_ += room_for(segment);
  }
  if (!mend || survey.end == marker_.value_or(0)) return;
  // A marker inside the last segment would cut it short once another segment follows.
  const bool stale = !segments_.empty() && marker_ > segments_.back().first;
  if (put_marker(directory_, stale ? marker_ : std::nullopt, survey.end)) marker_ = survey.end;
}

Load Shelf::request(const Extent& segment, LineNumber at, Direction direction, std::size_t max_bytes) const {
  return {segment_path(directory_, segment.first), segment, at, direction, max_bytes};
}

void Shelf::drop_oldest() {
  const Extent oldest = segments_.front();
  segments_.erase(segments_.begin());
  size_ -= room_for(oldest);
  removals_.push_back(segment_path(directory_, oldest.first));
  if (marker_ != oldest.end) removals_.push_back(marker_path(directory_, oldest.end));
}

Errand Shelf::errand(std::vector<Block> blocks, std::uint64_t segment_size) {
  Errand errand{directory_, std::exchange(removals_, {}), std::move(blocks), segment_size};
  errand.marker = marker_;
  if (segments_.empty()) return errand;
  errand.marker_in_use = marker_ == segments_.back().end;
  if (appendable_) errand.open = segments_.back();
  return errand;
}

void Shelf::note(const Errand::Outcome& outcome) {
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
}

}  // namespace pillion::logs
