#include "logs/browser.hpp"

#include <algorithm>
#include <bit>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/copy_name.hpp"
#include "logs/store.hpp"
#include "os/worker.hpp"

namespace pillion::logs {
namespace {

constexpr std::size_t pull_size = std::size_t{64} << 10U;

/// By the "[2] " that a line begins with. While a process has one copy, its lines have no such label.
unsigned copy_of(std::string_view record) {
  std::string_view message = record.substr(Record::prefix_size);
  if (message.starts_with(note_prefix)) message.remove_prefix(note_prefix.size());
  const std::size_t end = message.substr(0, 7).find("] ");
  if (!message.starts_with('[') || end == std::string_view::npos) return 1;
  return parse_integer<unsigned>(message.substr(1, end - 1)).value_or(1);
}

}  // namespace

/// The walk through one Log, which holds one slice at a time.
struct Browser::Feed {
  Feed(Log& log, std::size_t position, bool follows)
      : cursor(log, Cursor::Role::viewer),
        name(printable(log.name())),
        order(position),
        at(log.end()),
        stop(follows ? UINT64_MAX : log.end()) {}

  Cursor cursor;
  std::string name;
  std::size_t order;  // Decides between lines of the same time.
  LineNumber at;      // Between the lines passed and those to come.
  LineNumber stop;    // Where the walk forward ends.
  Block block;
  LineRange rest;          // What is left of the block.
  std::uint64_t lost = 0;  // Lines passed over and not yet shown as lost.
  std::string last_time;
  bool idle = false;  // It has no more lines for now.
  Subscription changes;
};

Result<std::unique_ptr<Browser>> Browser::open(Store& store, Query query, std::function<void()> more) {
  for (std::string& name : query.names) {
    store.reopen(name);
    if (const auto copy = config::CopyName::parse(name); copy && !store.logs().contains(name)) {
      const std::string process(copy->process);
      store.reopen(process);
      if (store.logs().contains(process)) std::tie(name, query.copy) = std::pair(process, copy->number);
    }
    if (!store.logs().contains(name)) return fail("there is no process named \"{}\"", excerpt(name));
  }
  return std::make_unique<Browser>(store, std::move(query), std::move(more));
}

Browser::Browser(Store& store, Query query, std::function<void()> more)
    : store_(store),
      query_(std::move(query)),
      to_pass_(query_.last.value_or(UINT64_MAX)),
      more_(store.scheduler(), std::move(more)) {
  std::uint64_t kept = 0;
  for (auto& [name, log] : store_.logs()) {
    if (!wants(name)) continue;
    add_feed(log);
    kept += log.end() - log.begin();
  }
  if (to_pass_ > kept) turn_forward();
  if (query_.follow) additions_ = store_.process_added.subscribe([this] { follow_new_logs(); });
}

Browser::~Browser() = default;

bool Browser::wants(const std::string& name) const {
  return query_.names.empty() || std::ranges::find(query_.names, name) != query_.names.end();
}

void Browser::add_feed(Log& log) {
  // So that a want of memory cannot leave a Feed in neither.
  to_refill_.reserve(std::bit_ceil(feeds_.size() + 1));
  ready_.reserve(to_refill_.capacity());
  auto feed = std::make_unique<Feed>(log, feeds_added_++, query_.follow);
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
    if (log.state != Log::State::orphaned && wants(name) && !std::ranges::binary_search(followed, &log))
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
  while (text_.size() < pull_size) {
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
    queue(feed);
    return true;
  }
  show_loss(feed, feed.last_time);
  feed.idle = true;
  const Log* log = feed.cursor.log();
  if (forward_ && (log == nullptr || log->state == Log::State::orphaned)) close(feed);
  return true;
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
  const bool is_wanted = query_.copy == 0 || copy_of(record) == query_.copy;
  if (forward_) {
    const std::string_view timestamp = record.substr(0, timestamp_size);
    if (record.size() == feed.rest.records.size()) feed.last_time = timestamp;
    show_loss(feed, timestamp);
    if (is_wanted) show(feed, record);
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
  const std::string text = format("dropped {} that could not be kept", counted(feed.lost, "line"));
  std::string note(store_.make_note(Source::err, text).records());
  show(feed, note.replace(0, timestamp.size(), timestamp));
  feed.lost = 0;
}

void Browser::show(const Feed& feed, std::string_view record) {
  // The line is added whole or not at all.
  const std::size_t size = text_.size() + record.size() + name_width_;
  if (size > text_.capacity()) text_.reserve(size);
  text_.append(record.substr(0, timestamp_size + 1)).append(feed.name);
  text_.append(name_width_ - feed.name.size(), ' ').append(" | ").append(record.substr(Record::prefix_size));
}

void Browser::turn_forward() {
  forward_ = true;
  ready_.clear();
  to_refill_.clear();
  for (const auto& feed : feeds_) {
    if (to_pass_ > 0) feed->at = 0;  // More was asked for than there is, so what is gone is shown as lost.
    feed->idle = false;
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
