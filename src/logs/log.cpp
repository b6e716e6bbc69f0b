#include "logs/log.hpp"

#include "base/log.hpp"
#include "logs/memory.hpp"
#include "logs/store.hpp"

namespace pillion::logs {
namespace {

/// Small additions share a block up to the first size; a large one is cut at the second.
constexpr std::size_t shared_block_size = std::size_t{32} << 10U;
constexpr std::size_t largest_block = std::size_t{120} << 10U;

/// Without a journal, released lines stay for `pillion logs`: more while it reads, so that no burst outruns
/// it.
constexpr std::uint64_t browsed_tail = std::uint64_t{64} << 10U;
constexpr std::uint64_t viewed_tail = std::uint64_t{8} << 20U;

std::uint64_t cached_size(const Block& block) { return sizeof(Block) + block.bytes; }

}  // namespace

Log::Log(Store& store, SegmentIndex index, const FolderScan& scan)
    : warned_of_damage_(scan.damaged),
      store_(store),
      name_(scan.name),
      index_(std::move(index)),
      end_(scan.end) {
  for (const Extent& segment : index_.segments()) position_ += segment.bytes;
  store_.usage.disk += index_.size();
}

Log::~Log() {
  for (Cursor* cursor : cursors_) cursor->detach();
  uncache(end_);
  while (!unwritten_.empty()) drop_oldest(Tier::memory);
  store_.usage.disk -= index_.size();
}

std::unique_ptr<Reader> Log::open_reader() { return std::make_unique<Cursor>(*this, Cursor::Role::consumer); }

void Log::remove_cursor(Cursor& cursor) {
  std::erase(cursors_, &cursor);
  // Its lines stay until the next turn, in case another Reader takes its place.
  had_memory_for([this] { store_.clean_up_soon(); });
}

LineNumber Log::begin() const {
  const Extent* oldest = nearest_extent(0, Direction::forward);
  return oldest ? oldest->first : end_;
}

const Extent* Log::nearest_extent(LineNumber at, Direction direction) const {
  const Extent* segment = nearest(index_.segments(), at, direction);
  const Extent* block = nearest(unwritten_, at, direction);
  if (!segment || !block) return segment ? segment : block;
  return direction == Direction::forward ? segment : block;
}

const Block* Log::block_with(LineNumber line) const {
  const Block* block = nearest(cached_, line, Direction::forward);
  if (!block) block = nearest(unwritten_, line, Direction::forward);
  return block && block->first <= line ? block : nullptr;
}

void Log::warn_of_damage(const std::string& path) {
  if (warned_of_damage_) return;
  warned_of_damage_ = true;
  log::warning("{} is damaged; the lines concerned are lost", path);
}

void Log::skip_to(LineNumber number) { end_ = std::max(end_, std::min(number, highest_line)); }

void Log::note(Source source, std::string_view text) {
  const Batch batch = store_.make_note(source, text);
  append(batch.records(), batch.count());
}

void Log::append(std::string_view records, std::uint64_t count) {
  if (count == 0) return;
  for (LineRange rest{end_, end_ + count, records}; !rest.empty();) {
    const LineRange lines = rest.head(largest_block);
    if (!had_memory_for([&] { add_to_memory(lines); })) end_ = lines.end;
    rest = {lines.end, rest.end, rest.records.substr(lines.records.size())};
  }
  announce();
}

void Log::lose(std::uint64_t count) {
  skip_to(end_ + count);
  announce();
}

void Log::announce() {
  free_released();
  store_.on_append(*this);
  changed.notify();
}

void Log::add_to_memory(const LineRange& lines) {
  const std::size_t size = lines.records.size();
  Block* open = !unwritten_.empty() && unwritten_.back().first >= sealed_ ? &unwritten_.back() : nullptr;
  if (open && open->end == lines.first && open->bytes + size <= shared_block_size) {
    *open->text += lines.records;
    open->end = lines.end;
    open->bytes += size;
  } else {
    if (open) open->text->shrink_to_fit();
    unwritten_.push_back(Block::copy_of(lines, position_));
  }
  end_ = lines.end;
  position_ += size;
  unwritten_bytes_ += size;
  store_.usage.memory += size;
  if (stuck_) store_.usage.stuck += size;
}

LineNumber Log::released() const {
  LineNumber lowest = state == State::opening ? 0 : end_;
  for (const Cursor* cursor : cursors_) {
    if (!cursor->is_viewer()) lowest = std::min(lowest, cursor->released());
  }
  return lowest;
}

LineNumber Log::first_owed() const {
  LineNumber lowest = end_;
  for (const Cursor* cursor : cursors_) {
    if (!cursor->is_viewer() && !cursor->is_limited()) lowest = std::min(lowest, cursor->released());
  }
  return lowest;
}

void Log::add_paths_from(LineNumber first, std::vector<std::string>& paths) const {
  for (const Extent& segment : index_.segments()) {
    if (segment.end > first) paths.push_back(path_of(segment));
  }
  paths.push_back(index_.directory());
}

void Log::free_released() {
  for (Cursor* cursor : cursors_) cursor->apply_limit();
  const LineNumber upto = released();
  uncache(upto);
  if (store_.has_journal()) return;
  std::uint64_t tail = 0;
  if (store_.policy().browsed)
    tail = std::ranges::any_of(cursors_, &Cursor::is_viewer) ? viewed_tail : browsed_tail;
  while (!unwritten_.empty() && unwritten_.front().end <= upto && bytes_after(unwritten_.front()) >= tail) {
    drop_oldest(Tier::memory);
  }
}

std::optional<DropPriority> Log::drop_priority(Tier tier) const {
  using Status = DropPriority::Status;
  const bool in_memory = tier == Tier::memory;
  if (in_memory ? unwritten_.empty() : index_.segments().empty()) return std::nullopt;
  const Extent& oldest = in_memory ? unwritten_.front() : index_.segments().front();
  DropPriority priority{stuck_ && in_memory, Status::owed, in_memory ? unwritten_bytes_ : index_.size()};
  if (oldest.end <= released()) priority.status = Status::released;
  if (state == State::orphaned) priority.status = Status::orphaned;
  return priority;
}

void Log::drop_oldest(Tier tier) {
  if (tier == Tier::memory) {
    unwritten_bytes_ -= unwritten_.front().bytes;
    store_.usage.memory -= unwritten_.front().bytes;
    if (stuck_) store_.usage.stuck -= unwritten_.front().bytes;
    unwritten_.pop_front();
    return;
  }
  uncache(index_.segments().front().end);
  const std::uint64_t before = index_.size();
  index_.drop_oldest();
  store_.usage.disk -= before - index_.size();
}

void Log::make_way_on_disk() {
  const std::uint64_t target = index_.size() - std::min(index_.size(), unwritten_bytes_);
  while (index_.size() > target && index_.segments().front().end <= released()) drop_oldest(Tier::disk);
}

void Log::set_stuck(bool stuck) {
  if (stuck_) store_.usage.stuck -= unwritten_bytes_;
  stuck_ = stuck;
  if (stuck_) store_.usage.stuck += unwritten_bytes_;
}

SegmentWrite Log::plan_write(std::uint64_t segment_size) {
  sealed_ = end_;
  return index_.plan_write({unwritten_.begin(), unwritten_.end()}, end_, segment_size);
}

void Log::finish_write(SegmentWrite::Outcome& outcome) {
  store_.usage.disk -= index_.size();
  index_.note(outcome);
  store_.usage.disk += index_.size();
  while (!outcome.written.empty() && !unwritten_.empty() &&
         unwritten_.front().end <= outcome.written.back().end) {
    const Block& block = unwritten_.front();
    const bool worth_caching = block.end > released() && store_.can_cache_written();
    if (worth_caching && had_memory_for([&] { cached_.push_back(block); }))
      store_.usage.cache += cached_size(block);
    drop_oldest(Tier::memory);
  }
}

void Log::uncache(LineNumber upto) {
  const auto kept = std::ranges::upper_bound(cached_, upto, {}, &Block::end);
  for (auto block = cached_.begin(); block != kept; ++block) store_.usage.cache -= cached_size(*block);
  cached_.erase(cached_.begin(), kept);
  if (cached_.empty()) cached_.shrink_to_fit();
}

void Log::drop_cache() {
  uncache(end_);
  for (Cursor* cursor : cursors_) cursor->unload();
}

}  // namespace pillion::logs
