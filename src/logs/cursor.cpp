#include "logs/cursor.hpp"

#include <utility>

#include "logs/store.hpp"

namespace pillion::logs {

Cursor::Cursor(Log& log, Role role) : log_(&log), role_(role) { log.add_cursor(*this); }

Cursor::~Cursor() {
  if (!log_) return;
  unload();
  log_->remove_cursor(*this);
}

void Cursor::detach() {
  unload();
  pending_.reset();
  log_ = nullptr;
}

Excerpt Cursor::read(LineNumber from, std::size_t max_bytes) {
  // Fetching all that is at hand makes a load read ahead.
  const LineRange lines = fetch(std::max(from, released_), Direction::forward, SIZE_MAX);
  return {lines.first, lines.head(max_bytes).records};
}

void Cursor::release(LineNumber upto) {
  released_ = std::max(released_, std::min(upto, log_->end()));
  if (loaded_.end <= released_) unload();
  log_->free_released();
}

void Cursor::keep_only_newest(std::uint64_t bytes) {
  limit_ = bytes;
  log_->free_released();
}

void Cursor::apply_limit() {
  while (limit_ > 0) {
    const Extent* oldest = log_->nearest_extent(released_, Direction::forward);
    if (!oldest || log_->bytes_after(*oldest) < limit_) return;
    released_ = oldest->end;
    if (loaded_.end <= released_) unload();
  }
}

LineRange Cursor::fetch(LineNumber at, Direction direction, std::size_t max_bytes) {
  if (!log_) return {at, at};
  const bool forward = direction == Direction::forward;
  while (const Extent* extent = log_->nearest_extent(at, direction)) {
    at = std::clamp(at, extent->first, extent->end);
    if (extent->first == extent->end) continue;  // A crash left an empty file.
    const LineNumber line = forward ? at : at - 1;
    const Block* block = log_->block_with(line);
    if (!block && has_loaded(line)) block = &loaded_;
    if (!block) {
      start_load({log_->path_of(*extent), *extent, at, direction, max_bytes, in_file_});
      return {at, at};
    }
    const LineRange lines =
        slice(forward ? lines_from(*block, at) : block->range(), at, direction, max_bytes);
    if (!lines.empty()) return lines;
    at = forward ? block->end : block->first;  // The rest of the segment is damaged.
  }
  const LineNumber far_end = forward ? std::max(at, log_->end()) : 0;
  return {far_end, far_end};
}

/// Goes on from the last call's place, so that reading a block in small steps scans it only once.
LineRange Cursor::lines_from(const Block& block, LineNumber from) {
  LineRange lines = block.range();
  if (in_block_.extent == block.first && in_block_.line > block.first && in_block_.line <= from) {
    lines = {in_block_.line, lines.end, lines.records.substr(in_block_.offset)};
  }
  lines = lines.from(from);
  in_block_ = {block.first, lines.first, block.bytes - lines.records.size()};
  return lines;
}

bool Cursor::has_loaded(LineNumber line) const {
  return std::min(loaded_for_, loaded_.first) <= line && line < std::max(loaded_for_, loaded_.end);
}

void Cursor::start_load(SegmentRead request) {
  if (pending_) return;
  auto load = std::make_shared<PendingLoad>(PendingLoad{*this, std::move(request)});
  log_->store().want_load(load);
  pending_ = std::move(load);
}

void Cursor::finish_load(SegmentRead::Outcome outcome) {
  const SegmentRead& request = pending_->request;
  const bool was_dropped = request.segment.first < log_->begin();
  if (!was_dropped) {
    // A viewer shows the loss in its own output.
    if (outcome.block.first > request.at && !is_viewer()) log_->warn_of_damage(request.path);
    unload();
    loaded_ = std::move(outcome.block);
    loaded_for_ = request.at;
    in_file_ = outcome.next;
    in_block_ = {};
    log_->store().usage.cache += loaded_.bytes;
  }
  pending_.reset();
  log_->changed.notify();
}

Block Cursor::unload() {
  if (log_) log_->store().usage.cache -= loaded_.bytes;
  loaded_for_ = 0;
  return std::exchange(loaded_, {});
}

}  // namespace pillion::logs
