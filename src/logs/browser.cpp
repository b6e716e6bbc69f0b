#include "logs/browser.hpp"

#include <algorithm>
#include <bit>

#include "base/file.hpp"
#include "base/text.hpp"
#include "logs/json_lines.hpp"
#include "logs/label.hpp"
#include "logs/store.hpp"
#include "os/worker.hpp"

namespace pillion::logs {
namespace {

constexpr std::size_t pull_size = std::size_t{64} << 10U;

/// A search gives the loop, or the disk's thread, back after this long.
constexpr Duration search_turn = 3ms;

/// While a process has one copy, its lines have no label.
unsigned copy_of(const Record& record) {
  const bool is_note = record.message.starts_with(note_prefix);
  return Labelled(record.message.substr(is_note ? note_prefix.size() : 0)).copy().value_or(1);
}

struct SegmentFile {
  std::string path;
  Extent extent;
};

LineNumber far_edge(const Extent& extent, Direction direction) {
  return direction == Direction::forward ? extent.end : extent.first;
}

/// Some of those that follow `at`, if that is the edge of one.
std::vector<SegmentFile> whole_segments(const Log& log, LineNumber at, Direction direction) {
  constexpr std::size_t most_at_once = 32;
  std::vector<SegmentFile> segments;
  for (; segments.size() < most_at_once; at = far_edge(segments.back().extent, direction)) {
    const Extent* next = log.nearest_extent(at, direction);
    if (next == nullptr || (next->first < at && at < next->end) || log.block_with(next->first) != nullptr)
      break;
    if (next->first > at) break;  // The lines between are to be shown as lost.
    segments.push_back({log.path_of(*next), *next});
  }
  return segments;
}

/// How many of the first segments have nothing for the filter, and whether the next may have.
std::pair<std::size_t, bool> search(const Filter& filter, const std::vector<SegmentFile>& segments) {
  const Instant until = BootClock::now() + search_turn;
  std::size_t passed = 0;
  for (const auto& [path, extent] : segments) {
    if (filter.may_be_in(path, extent.bytes)) return {passed, true};
    ++passed;
    if (BootClock::now() > until) break;
  }
  return {passed, false};
}

}  // namespace

/// The walk through one Log, which holds one slice at a time.
struct Browser::Feed {
  Feed(Log& log, Choice::Copies chosen, std::size_t position, bool follows)
      : cursor(log, Cursor::Role::viewer),
        name(printable(log.name())),
        objects(name),
        copies(std::move(chosen)),
        order(position),
        at(log.end()),
        stop(follows ? UINT64_MAX : log.end()) {}

  Cursor cursor;
  std::string name;
  JsonLines objects;
  Choice::Copies copies;
  std::size_t order;  // Decides between lines of the same time.
  LineNumber at;      // Between the lines passed and those to come.
  LineNumber stop;    // Where the walk forward ends.
  Block block;
  LineRange rest;          // What is left of the block.
  std::uint64_t lost = 0;  // Lines passed over and not yet shown as lost.
  Levels follower;
  std::vector<Level> levels;              // Of the block's lines, if they matter.
  std::optional<LineNumber> searched_at;  // The segment that lies next to this place has to be read.
  std::string last_time;
  bool idle = false;  // It has no more lines for now.
  Subscription changes;
};

Result<std::unique_ptr<Browser>> Browser::open(Store& store, Query query, std::function<void()> more) {
  auto choice = Choice::of(query.names, store);
  if (!choice) return std::unexpected(choice.error());
  const auto filter = query.conditions == Conditions{} ? nullptr : Filter::make(query.conditions);
  if (!filter) return std::unexpected(filter.error());
  return std::make_unique<Browser>(store, std::move(query), std::move(*choice), *filter, std::move(more));
}

Browser::Browser(Store& store, Query query, Choice choice, std::shared_ptr<const Filter> filter,
                 std::function<void()> more)
    : store_(store),
      query_(std::move(query)),
      choice_(std::move(choice)),
      filter_(std::move(filter)),
      to_pass_(query_.last.value_or(UINT64_MAX)),
      more_(store.scheduler(), std::move(more)) {
  std::uint64_t kept = 0;
  for (auto& [name, log] : store_.logs()) {
    if (!choice_.copies_of(name)) continue;
    add_feed(log);
    kept += log.end() - log.begin();
  }
  if (to_pass_ > kept) turn_forward();
  if (query_.follow) additions_ = store_.process_added.subscribe([this] { follow_new_logs(); });
}

Browser::~Browser() = default;

void Browser::add_feed(Log& log) {
  // So that a want of memory cannot leave a Feed in neither.
  to_refill_.reserve(std::bit_ceil(feeds_.size() + 1));
  ready_.reserve(to_refill_.capacity());
  auto feed =
      std::make_unique<Feed>(log, choice_.copies_of(log.name()).value(), feeds_added_++, query_.follow);
  feed->changes = log.changed.subscribe([this, &changed = *feed] { on_changed(changed); });
  name_width_ = std::max(name_width_, feed->name.size());
  to_refill_.push_back(feeds_.emplace_back(std::move(feed)).get());
}

void Browser::follow_new_logs() {
  // Otherwise a follower that has stopped pulling would gain a Feed with every rename.
  std::erase_if(to_refill_, [this](const Feed* feed) {
    const bool is_gone = feed->cursor.log() == nullptr;
    if (is_gone) close(*feed);
    return is_gone;
  });
  std::vector<const Log*> followed;
  followed.reserve(feeds_.size());
  for (const auto& feed : feeds_) followed.push_back(feed->cursor.log());
  std::ranges::sort(followed);
  for (auto& [name, log] : store_.logs()) {
    if (log.state != Log::State::orphaned && choice_.copies_of(name) &&
        !std::ranges::binary_search(followed, &log))
      add_feed(log);
  }
  more_.soon();
}

void Browser::close(const Feed& feed) {
  std::erase_if(feeds_, [&](const auto& held) { return held.get() == &feed; });
}

void Browser::on_changed(Feed& feed) {
  if (feed.idle && forward_) {
    feed.idle = false;
    to_refill_.push_back(&feed);
  }
  if (!to_refill_.empty() && !more_.pending()) more_.soon();
}

std::optional<std::string> Browser::pull() {
  bool has_more = true;
  run_or_retry(more_, [&] { has_more = fill(); });
  if (!has_more && text_.empty()) return std::nullopt;
  return std::exchange(text_, {});
}

/// False once everything is shown.
bool Browser::fill() {
  const Instant until = store_.scheduler().now() + search_turn;
  // One line can take a pattern long.
  const unsigned steps_between_looks = filter_ && filter_->has_regex() ? 1 : 64;
  for (unsigned steps = 0; text_.size() < pull_size; ++steps) {
    if (steps > 0 && steps % steps_between_looks == 0 && store_.scheduler().now() > until) {
      more_.soon();
      break;
    }
    if (!forward_ && to_pass_ == 0) turn_forward();
    if (!refill_feeds()) break;
    if (!ready_.empty()) {
      step();
    } else if (!forward_) {
      turn_forward();
    } else {
      return query_.follow;
    }
  }
  return true;
}

/// False while a load is awaited: no line's turn is known until every Feed has its next one at hand.
bool Browser::refill_feeds() {
  for (std::size_t index = to_refill_.size(); index-- > 0;) {
    if (!refill(*to_refill_[index])) continue;
    to_refill_[index] = to_refill_.back();
    to_refill_.pop_back();
  }
  return to_refill_.empty();
}

/// Makes the Feed ready or idle, or closes it. False if it must wait for a load.
bool Browser::refill(Feed& feed) {
  const Direction direction = forward_ ? Direction::forward : Direction::backward;
  if (pass_over_segments(feed)) return false;
  LineRange lines{feed.at, feed.at};
  if (!forward_ || feed.at < feed.stop)
    lines = feed.cursor.fetch(feed.at, direction, load_share(feeds_.size()));
  if (forward_) feed.lost += std::max(std::min(lines.first, feed.stop), feed.at) - feed.at;
  feed.at = forward_ ? lines.first : lines.end;
  if (lines.empty() && feed.cursor.is_loading()) return false;

  lines = lines.below(feed.stop);
  const Block loaded = feed.cursor.unload();
  feed.block = loaded.first == lines.first && loaded.end == lines.end ? loaded : Block::copy_of(lines);
  feed.rest = feed.block.range();
  if (!feed.rest.empty()) {
    find_levels(feed);
    queue(feed);
    return true;
  }
  show_loss(feed, feed.last_time);
  feed.idle = true;
  const Log* log = feed.cursor.log();
  if (forward_ && (log == nullptr || log->state == Log::State::orphaned)) close(feed);
  return true;
}

/// At the edge of a segment, has the disk's thread find the next one that is worth loading. True while the
/// Feed must wait for that.
bool Browser::pass_over_segments(Feed& feed) {
  const Log* log = feed.cursor.log();
  if (!filter_ || !filter_->can_rule_out_files() || log == nullptr || feed.cursor.is_loading()) return false;
  if (feed.searched_at == feed.at || (forward_ && feed.at >= feed.stop)) return false;
  if (is_searching_) return true;

  const Direction direction = forward_ ? Direction::forward : Direction::backward;
  const std::vector<SegmentFile> segments = whole_segments(*log, feed.at, direction);
  if (segments.empty()) return false;

  const auto go_on = [this, order = feed.order, segments, direction](std::pair<std::size_t, bool> outcome) {
    const auto [passed, has_found] = outcome;
    is_searching_ = false;
    more_.soon();
    const auto asker = std::ranges::find(feeds_, order, &Feed::order);
    if (asker == feeds_.end()) return;
    if (passed > 0) (*asker)->at = std::min(far_edge(segments[passed - 1].extent, direction), (*asker)->stop);
    if (passed > 0) (*asker)->follower = {};
    if (has_found) (*asker)->searched_at = (*asker)->at;
  };
  store_.disk().ask([filter = filter_, segments] { return search(*filter, segments); },
                    lifetime_.guard(go_on));
  return is_searching_ = true;
}

void Browser::find_levels(Feed& feed) const {
  feed.levels.clear();
  if (!query_.json && !(filter_ && filter_->needs_levels())) return;
  if (!forward_) feed.follower = {};
  for (std::string_view records = feed.rest.records; !records.empty();)
    feed.levels.push_back(feed.follower.of(Record::take(records)));
}

void Browser::queue(Feed& feed) {
  if (feed.rest.empty()) return to_refill_.push_back(&feed);
  ready_.push_back({(forward_ ? feed.rest.head(0) : feed.rest.tail(0)).records, &feed});
  std::ranges::push_heap(ready_, std::bind_front(&Browser::comes_after, this));
}

bool Browser::comes_after(const Next& left, const Next& right) const {
  const auto key = [](const Next& next) {
    return std::pair(next.record.substr(0, timestamp_size), next.feed->order);
  };
  return forward_ ? key(left) > key(right) : key(left) < key(right);
}

void Browser::step() {
  const std::string_view record = ready_.front().record;
  Feed& feed = *ready_.front().feed;
  std::string_view unread = record;
  const Record line = Record::take(unread);
  const LineNumber number = forward_ ? feed.rest.first : feed.rest.end - 1;
  const Level level = feed.levels.empty() ? Level::info : feed.levels[number - feed.block.first];
  const bool is_wanted = (feed.copies.empty() || feed.copies.contains(copy_of(line))) &&
                         (!filter_ || filter_->admits(line, level));
  if (forward_) {
    if (record.size() == feed.rest.records.size()) feed.last_time = line.timestamp;
    show_loss(feed, line.timestamp);
    if (is_wanted) show(feed, line, level);
    feed.rest.records.remove_prefix(record.size());
    feed.at = ++feed.rest.first;
  } else {
    to_pass_ -= is_wanted ? 1 : 0;
    feed.rest.records.remove_suffix(record.size());
    feed.at = --feed.rest.end;
  }
  std::ranges::pop_heap(ready_, std::bind_front(&Browser::comes_after, this));
  ready_.pop_back();
  queue(feed);
}

/// The note takes the time of a line beside it, if there is one, so that the output stays in order.
void Browser::show_loss(Feed& feed, std::string_view timestamp) {
  if (feed.lost == 0) return;
  const std::string text = loss_note(feed.lost);
  const std::string now = format_timestamp(store_.scheduler().wall_time());
  const Record note{timestamp.empty() ? now : timestamp, Source::err, text};
  if (!filter_ || filter_->admits(note, Level::warning)) show(feed, note, Level::warning);
  feed.lost = 0;
}

void Browser::show(const Feed& feed, const Record& record, Level level) {
  if (query_.json) return feed.objects.append(text_, record, level);
  // The line is added whole or not at all.
  const std::size_t size = text_.size() + Record::prefix_size + name_width_ + record.message.size();
  if (size > text_.capacity()) text_.reserve(size);
  text_.append(record.timestamp).append(1, ' ').append(feed.name);
  text_.append(name_width_ - feed.name.size(), ' ').append(" | ").append(record.message).push_back('\n');
}

void Browser::turn_forward() {
  forward_ = true;
  ready_.clear();
  to_refill_.clear();
  for (const auto& feed : feeds_) {
    if (to_pass_ > 0) feed->at = 0;  // More was asked for than there is, so what is gone is shown as lost.
    feed->idle = false;
    feed->follower = {};
    feed->searched_at.reset();
    to_refill_.push_back(feed.get());
  }
}

Result<> print_journal(const std::string& journal_dir, Query query, int fd) {
  os::Loop loop;
  os::Worker disk(loop);
  const auto store = Store::open(loop, disk, {.journal_dir = journal_dir, .read_only = true});
  if (!store) return std::unexpected(store.error());
  query.follow = false;
  const auto browser = Browser::open(**store, std::move(query), [&loop] { loop.stop(); });
  if (!browser) return std::unexpected(browser.error());
  while (const auto text = (*browser)->pull()) {
    if (text->empty()) loop.run();
    if (Result<> written = write_all(fd, *text); !written) return written;
  }
  return {};
}

}  // namespace pillion::logs
