#include "logs/merger.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "os/worker.hpp"

namespace pillion::logs {
namespace {

/// Shared by the slices of all the Logs.
constexpr std::size_t slice_budget = std::size_t{4} << 20U;
constexpr std::size_t pull_size = std::size_t{64} << 10U;

}  // namespace

Result<std::unique_ptr<Browser>> Merger::open(Scheduler& scheduler, Executor& disk, Store& store, Query query,
                                              std::function<void()> more) {
  for (const std::string& name : query.names) {
    if (!store.logs().contains(name)) return fail("there is no process named \"{}\"", excerpt(name));
  }
  return std::make_unique<Merger>(scheduler, disk, store, std::move(query), std::move(more));
}

Merger::Merger(Scheduler& scheduler, Executor& disk, Store& store, Query query, std::function<void()> more)
    : disk_(disk),
      store_(store),
      query_(std::move(query)),
      to_pass_(query_.last.value_or(UINT64_MAX)),
      more_(scheduler, std::move(more)) {
  add_cursors();
  std::uint64_t kept = 0;
  for (const Cursor& cursor : cursors_) kept += cursor.log->end() - cursor.log->begin();
  if (to_pass_ > kept) turn_forward();
  if (!query_.follow || !query_.names.empty()) return;
  additions_ = store_.log_added.subscribe([this] {
    add_cursors();
    more_.soon();
  });
}

void Merger::add_cursors() {
  for (auto& [name, log] : store_.logs()) {
    if (!query_.names.empty() && std::ranges::find(query_.names, name) == query_.names.end()) continue;
    if (!known_.insert(&log).second) continue;
    const std::size_t index = cursors_.size();
    Cursor& cursor = cursors_.emplace_back(
        Cursor{&log, printable(name), log.end(), query_.follow ? UINT64_MAX : log.end()});
    cursor.lingering = log.linger();
    if (query_.follow) cursor.changes = log.changed.subscribe([this, index] { on_changed(index); });
    hungry_.push_back(index);
    name_width_ = std::max(name_width_, cursor.name.size());
  }
  // So that a want of memory cannot leave a cursor in neither.
  hungry_.reserve(cursors_.size());
  ready_.reserve(cursors_.size());
}

void Merger::on_changed(std::size_t index) {
  if (direction_ == Direction::backward || !std::exchange(cursors_[index].idle, false)) return;
  hungry_.push_back(index);
  more_.soon();
}

std::optional<std::string> Merger::pull() {
  bool has_more = true;
  run_or_retry(more_, [&] { has_more = fill(); });
  if (!has_more && text_.empty()) return std::nullopt;
  return std::exchange(text_, {});
}

/// False once everything is shown.
bool Merger::fill() {
  while (text_.size() < pull_size) {
    if (direction_ == Direction::backward && to_pass_ == 0 && !loading_) turn_forward();
    if (!feed_cursors()) break;
    if (!ready_.empty()) {
      step();
    } else if (direction_ == Direction::backward) {
      turn_forward();
    } else {
      return query_.follow;
    }
  }
  return true;
}

/// No line's turn is known until every cursor that has more has its next one at hand.
bool Merger::feed_cursors() {
  while (!loading_ && !hungry_.empty()) {
    const std::size_t budget = scaled_to_limits(slice_budget);
    const std::size_t share = std::clamp<std::size_t>(budget / (cursors_.size() + 1), 4096, budget / 4);
    const std::size_t index = hungry_.back();
    Cursor& cursor = cursors_[index];
    if (direction_ == Direction::forward && cursor.at >= std::min(cursor.stop, cursor.log->end())) {
      tell_of_loss(cursor, cursor.last_time);
      hungry_.pop_back();
      cursor.idle = true;
      continue;
    }
    auto found = cursor.log->browse(cursor.at, direction_, share);
    if (auto* block = std::get_if<Block>(&found)) {
      hungry_.pop_back();
      take_block(index, std::move(*block));
      continue;
    }
    Load& request = std::get<Load>(found);
    request.bookmark = cursor.bookmark;
    disk_.ask([request] { return load(request); },
              [this, index, alive = std::weak_ptr(alive_)](Result<Loaded> loaded) {
                if (!alive.expired()) on_loaded(index, std::move(loaded));
              });
    hungry_.pop_back();
    loading_ = true;
  }
  return !loading_;
}

/// The note takes the time of a line beside it, if there is one, so that the output stays in order.
void Merger::tell_of_loss(Cursor& cursor, std::string_view timestamp) {
  if (cursor.lost == 0) return;
  const std::string text = format("dropped {} that could not be kept", counted(cursor.lost, "line"));
  std::string note(store_.make_note(Source::err, text).records());
  show(cursor, note.replace(0, timestamp.size(), timestamp));
  cursor.lost = 0;
}

void Merger::on_loaded(std::size_t index, Result<Loaded> loaded) {
  loading_ = false;
  if (!loaded) {
    hungry_.push_back(index);
    return more_.after(200ms);
  }
  cursors_[index].bookmark = loaded->next;
  take_block(index, std::move(loaded->block));
  more_.soon();
}

void Merger::take_block(std::size_t index, Block block) {
  Cursor& cursor = cursors_[index];
  cursor.block = std::move(block);
  cursor.rest = cursor.block.run();
  if (direction_ == Direction::forward) {
    cursor.rest = cursor.rest.below(cursor.stop);
    cursor.lost += std::max(std::min(cursor.rest.first, cursor.stop), cursor.at) - cursor.at;
  }
  cursor.at = direction_ == Direction::forward ? cursor.rest.first : cursor.rest.end;
  place(index);
}

/// Files a cursor as ready, hungry or idle.
void Merger::place(std::size_t index) {
  Cursor& cursor = cursors_[index];
  const bool forward = direction_ == Direction::forward;
  if (!cursor.rest.empty()) {
    ready_.push_back({(forward ? cursor.rest.head(0) : cursor.rest.tail(0)).records, index});
    std::ranges::push_heap(ready_, std::bind_front(&Merger::comes_after, this));
    return;
  }
  cursor.block = {};
  cursor.idle = !forward && cursor.at <= cursor.log->begin();
  if (!cursor.idle) hungry_.push_back(index);
}

bool Merger::comes_after(const Next& left, const Next& right) const {
  const auto key = [](const Next& next) {
    return std::pair(next.record.substr(0, timestamp_size), next.cursor);
  };
  return direction_ == Direction::forward ? key(left) > key(right) : key(left) < key(right);
}

void Merger::step() {
  const auto [record, index] = ready_.front();
  Cursor& cursor = cursors_[index];
  if (direction_ == Direction::forward) {
    const std::string_view timestamp = record.substr(0, timestamp_size);
    if (record.size() == cursor.rest.records.size()) cursor.last_time = timestamp;
    tell_of_loss(cursor, timestamp);
    show(cursor, record);
    cursor.rest.records.remove_prefix(record.size());
    cursor.at = ++cursor.rest.first;
  } else {
    --to_pass_;
    cursor.rest.records.remove_suffix(record.size());
    cursor.at = --cursor.rest.end;
  }
  std::ranges::pop_heap(ready_, std::bind_front(&Merger::comes_after, this));
  ready_.pop_back();
  place(index);
}

void Merger::show(const Cursor& cursor, std::string_view record) {
  // The line is added whole or not at all.
  const std::size_t size = text_.size() + record.size() + name_width_;
  if (size > text_.capacity()) text_.reserve(size);
  text_.append(record.substr(0, timestamp_size + 1)).append(cursor.name);
  text_.append(name_width_ - cursor.name.size(), ' ')
      .append(" | ")
      .append(record.substr(Record::prefix_size));
}

void Merger::turn_forward() {
  direction_ = Direction::forward;
  ready_.clear();
  hungry_.clear();
  for (std::size_t index = 0; index < cursors_.size(); ++index) {
    Cursor& cursor = cursors_[index];
    cursor.rest = {};
    if (to_pass_ > 0) cursor.at = 0;  // More was asked for than there is, so what is gone is told of.
    place(index);
  }
}

Result<> print_journal(const std::string& journal_dir, Query query, int fd) {
  os::Loop loop;
  os::Worker disk(loop);
  const auto store = Store::open(loop, disk, {.journal_dir = journal_dir, .read_only = true});
  if (!store) return std::unexpected(store.error());
  query.follow = false;
  const auto browser = Merger::open(loop, disk, **store, std::move(query), [&loop] { loop.stop(); });
  if (!browser) return std::unexpected(browser.error());
  while (const auto text = (*browser)->pull()) {
    if (text->empty()) loop.run();
    if (Result<> written = write_all(fd, *text); !written) return written;
  }
  return {};
}

}  // namespace pillion::logs
