#include "logs/log.hpp"

#include "base/log.hpp"
#include "logs/memory.hpp"
#include "logs/store.hpp"

namespace pillion::logs {
namespace {

/// Small additions share a block up to the first size; a large one is cut at the second.
constexpr std::size_t shared_block_size = std::size_t{32} << 10U;
constexpr std::size_t largest_block = std::size_t{120} << 10U;

constexpr std::uint64_t browsed_tail = std::uint64_t{64} << 10U;
constexpr std::uint64_t followed_tail = std::uint64_t{8} << 20U;

}  // namespace

Log::Log(Store& store, std::string name, Shelf shelf, LineNumber end, bool damage_told)
    : store_(store), name_(std::move(name)), shelf_(std::move(shelf)), end_(end), damage_told_(damage_told) {
  if (!shelf_.segments().empty())
    position_ = shelf_.segments().back().position + shelf_.segments().back().bytes;
  store_.usage.disk += shelf_.size();
}

const Extent* Log::extent_from(LineNumber number) const {
  const Extent* segment = nearest(shelf_.segments(), number, Direction::forward);
  return segment ? segment : nearest(fresh_, number, Direction::forward);
}

std::unique_ptr<Reader> Log::open_reader() {
  struct Cursor final : Reader {
    explicit Cursor(Log& of) : log(of) {}
    Excerpt read(LineNumber from, std::size_t max_bytes) override { return log.read(from, max_bytes); }
    void release(LineNumber upto) override { log.release(upto); }
    void keep_only_newest(std::uint64_t bytes) override { log.keep_only_newest(bytes); }
    Log& log;
  };
  return std::make_unique<Cursor>(*this);
}

LineNumber Log::begin() const {
  const Extent* oldest = extent_from(0);
  return oldest ? oldest->first : end_;
}

std::uint64_t Log::bytes_from(LineNumber from) const {
  from = std::max(from, released_);
  const Extent* extent = extent_from(from);
  if (!extent) return 0;
  const std::uint64_t passed = from <= extent->first ? 0 : from - extent->first;
  const std::uint64_t within = passed == 0 ? 0 : extent->bytes * passed / (extent->end - extent->first);
  return position_ - extent->position - std::min(within, extent->bytes);
}

Excerpt Log::read(LineNumber from, std::size_t max_bytes) {
  from = std::max(from, released_);
  while (const Extent* segment = nearest(shelf_.segments(), from, Direction::forward)) {
    from = std::max(from, segment->first);
    if (from == segment->end) continue;  // A crash left an empty file.
    const auto hit = cached_.upper_bound(from);
    if (hit == cached_.end() || hit->second.from > from) {
      wanted_ = from;
      store_.want_load(*this);
      return {from};
    }
    const Block& block = hit->second.block;
    if (block.bytes > 0) return excerpt_of(block, from, max_bytes);
    from = block.end;
  }
  const Block* block = nearest(fresh_, from, Direction::forward);
  return block ? excerpt_of(*block, from, max_bytes) : Excerpt{std::max(from, end_)};
}

Excerpt Log::excerpt_of(const Block& block, LineNumber from, std::size_t max_bytes) {
  Run run = block.run();
  if (in_block_.segment == block.first && in_block_.line > block.first && in_block_.line <= from) {
    run = {in_block_.line, run.end, run.records.substr(in_block_.offset)};
  }
  run = run.from(from);
  in_block_ = {block.first, run.first, block.bytes - run.records.size()};
  return {run.first, run.head(max_bytes).records};
}

std::variant<Block, Load> Log::browse(LineNumber at, Direction direction, std::size_t max_bytes) const {
  const Extent* segment = nearest(shelf_.segments(), at, direction);
  const Block* block = nearest(fresh_, at, direction);
  if (segment && (direction == Direction::forward || !block)) {
    return shelf_.request(*segment, at, direction, max_bytes);
  }
  if (block) return Block::copy_of(slice(block->run(), at, direction, max_bytes));
  const LineNumber far_end = direction == Direction::forward ? end_ : 0;
  return Block{{far_end, far_end}};
}

void Log::release(LineNumber upto) {
  released_ = std::max(released_, std::min(upto, end_));
  tidy();
}

void Log::keep_only_newest(std::uint64_t bytes) {
  keep_ = bytes;
  tidy();
}

void Log::skip_to(LineNumber number) { end_ = std::max(end_, std::min(number, highest_line)); }

void Log::note(Source source, std::string_view text) {
  const Batch batch = store_.make_note(source, text);
  append(batch.records(), batch.count());
}

void Log::append(std::string_view records, std::uint64_t count) {
  if (count == 0) return;
  for (Run rest{end_, end_ + count, records}; !rest.empty();) {
    const Run run = rest.head(largest_block);
    if (!had_memory_for([&] { add_to_memory(run); })) end_ = run.end;
    rest = {run.end, rest.end, rest.records.substr(run.records.size())};
  }
  announce();
}

void Log::lose(std::uint64_t count) {
  skip_to(end_ + count);
  announce();
}

void Log::announce() {
  tidy();
  store_.on_append(*this);
  changed.notify();
}

void Log::add_to_memory(const Run& run) {
  const std::size_t size = run.records.size();
  Block* open = !fresh_.empty() && fresh_.back().first >= sealed_ ? &fresh_.back() : nullptr;
  if (open && open->end == run.first && open->bytes + size <= shared_block_size) {
    *open->text += run.records;
    open->end = run.end;
    open->bytes += size;
  } else {
    if (open) open->text->shrink_to_fit();
    fresh_.push_back(Block::copy_of(run, position_));
  }
  end_ = run.end;
  position_ += size;
  fresh_bytes_ += size;
  store_.usage.memory += size;
  if (stuck_) store_.usage.stuck += size;
}

bool Log::is_released(const Extent& extent) const {
  return !store_.policy().shipped || extent.end <= released_;
}

void Log::tidy() {
  while (const Extent* oldest = keep_ > 0 ? extent_from(released_) : nullptr) {
    if (position_ - oldest->position - oldest->bytes < keep_) break;
    released_ = oldest->end;
  }
  uncache(0, released_);
  if (store_.has_journal()) return;
  std::uint64_t tail = 0;
  if (store_.policy().browsed) tail = followers_.use_count() > 1 ? followed_tail : browsed_tail;
  while (!fresh_.empty() && is_released(fresh_.front()) && fresh_bytes_ - fresh_.front().bytes >= tail) {
    drop_oldest(Tier::memory);
  }
}

std::optional<Log::Spare> Log::spare(Tier tier) const {
  if (tier == Tier::memory ? fresh_.empty() : shelf_.segments().empty()) return std::nullopt;
  const Extent& oldest = tier == Tier::memory ? fresh_.front() : shelf_.segments().front();
  Spare spare{stuck_ && tier == Tier::memory, Spare::Need::owed,
              tier == Tier::memory ? fresh_bytes_ : shelf_.size()};
  if (is_released(oldest)) spare.need = Spare::Need::released;
  if (orphaned_) spare.need = Spare::Need::orphaned;
  return spare;
}

void Log::drop_oldest(Tier tier) {
  if (tier == Tier::memory) {
    fresh_bytes_ -= fresh_.front().bytes;
    store_.usage.memory -= fresh_.front().bytes;
    if (stuck_) store_.usage.stuck -= fresh_.front().bytes;
    fresh_.pop_front();
    return;
  }
  uncache(0, shelf_.segments().front().end);
  const std::uint64_t before = shelf_.size();
  shelf_.drop_oldest();
  store_.usage.disk -= before - shelf_.size();
}

void Log::make_way_on_disk() {
  const std::uint64_t target = shelf_.size() - std::min(shelf_.size(), fresh_bytes_);
  while (shelf_.size() > target && is_released(shelf_.segments().front())) drop_oldest(Tier::disk);
}

void Log::set_stuck(bool stuck) {
  if (stuck_) store_.usage.stuck -= fresh_bytes_;
  stuck_ = stuck;
  if (stuck_) store_.usage.stuck += fresh_bytes_;
}

Errand Log::errand(std::uint64_t segment_size) {
  sealed_ = end_;
  return shelf_.errand({fresh_.begin(), fresh_.end()}, end_, segment_size);
}

void Log::finish_errand(Errand::Outcome& outcome) {
  store_.usage.disk -= shelf_.size();
  shelf_.note(outcome);
  store_.usage.disk += shelf_.size();
  while (!outcome.written.empty() && !fresh_.empty() && fresh_.front().end <= outcome.written.back().end) {
    const Block& block = fresh_.front();
    if (!is_released(block) && store_.can_cache_written()) had_memory_for([&] { cache(block.first, block); });
    drop_oldest(Tier::memory);
  }
}

std::optional<Load> Log::wanted_load(std::size_t max_bytes) const {
  const Extent* segment = nearest(shelf_.segments(), wanted_, Direction::forward);
  if (!segment) return std::nullopt;
  Load request = shelf_.request(*segment, std::max(wanted_, segment->first), Direction::forward, max_bytes);
  request.bookmark = in_file_;
  return request;
}

void Log::finish_load(const Load& request, Loaded loaded) {
  if (request.segment.first < begin()) return;  // It was dropped meanwhile.
  if (loaded.block.first > request.at && !std::exchange(damage_told_, true)) {
    log::warning("{} is damaged; the lines concerned are lost", request.path);
  }
  in_file_ = loaded.next;
  if (loaded.block.end > released_) cache(request.at, std::move(loaded.block));
}

void Log::cache(LineNumber from, Block block) {
  const LineNumber end = block.end;
  uncache(from, end);
  const std::uint64_t size = sizeof(Cached) + block.bytes;
  cached_.emplace(end, Cached{from, std::move(block)});
  store_.usage.cache += size;
}

void Log::uncache(LineNumber after, LineNumber upto) {
  for (auto entry = cached_.upper_bound(after); entry != cached_.end() && entry->first <= upto;) {
    store_.usage.cache -= sizeof(Cached) + entry->second.block.bytes;
    entry = cached_.erase(entry);
  }
}

void Log::drop_cache() { uncache(0, end_); }

}  // namespace pillion::logs
