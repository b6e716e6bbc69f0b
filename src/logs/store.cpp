#include "logs/store.hpp"

#include <queue>

#include "base/file.hpp"
#include "base/log.hpp"
#include "logs/journal.hpp"
#include "logs/splitter.hpp"
#include "logs/text.hpp"

namespace pillion::logs {
namespace {

/// Lines just written stay up to the first size. They never push out loaded ones, which a reader waits for.
constexpr std::uint64_t written_cache_bound = std::uint64_t{2} << 20U;
constexpr std::uint64_t cache_bound = std::uint64_t{6} << 20U;

/// An orphan stays while a Browser has yet to show its last lines, unless this many are younger.
constexpr std::size_t viewed_orphan_bound = 1000;

/// The same records with secrets hidden. No line may be added, so one that grows too long is cut.
std::string with_secrets_hidden(std::string_view records, Masks& masks) {
  std::string hidden;
  while (!records.empty()) {
    hidden += records.substr(0, Record::prefix_size);
    const std::string_view message = Record::take(records).message;
    const std::size_t limit = hidden.size() + message_limit;
    masks.hide(message, message.size(), 0, hidden);
    if (hidden.size() > limit) hidden.resize(character_start(hidden, limit));
    hidden += '\n';
  }
  return hidden;
}

}  // namespace

Result<std::unique_ptr<Store>> Store::open(Scheduler& scheduler, Executor& disk, Policy policy) {
  auto store = std::make_unique<Store>(scheduler, disk, std::move(policy));
  if (!store->has_journal()) return store;
  const std::string& journal_dir = store->policy_.journal_dir;
  const bool writing = !store->policy_.read_only;
  // Should this fail, on a full disk say, the first write says so and tries again.
  const Result<> made = writing ? make_private_directories(journal_dir) : Result<>();
  if (!made && is_out_of_room(made.error())) return store;
  if (!made) return std::unexpected(made.error());

  auto scans = scan_journal(journal_dir);
  if (!scans) return std::unexpected(scans.error());
  std::ranges::stable_sort(*scans, {}, &FolderScan::changed_at);
  for (const FolderScan& scan : *scans) store->add_orphan(scan);
  return store;
}

void Store::add_orphan(const FolderScan& scan) {
  const std::string directory = process_directory(policy_.journal_dir, scan.name);
  const auto made =
      logs_.try_emplace(scan.name, *this, SegmentIndex(directory, scan, !policy_.read_only), scan);
  orphans_.push_back(&made.first->second);
  if (scan.damaged && !policy_.read_only) {
    log::warning("{} is damaged or was cut short; the lines concerned are lost",
                 segment_path(directory, scan.segments.back().first));
  }
}

void Store::reopen(const std::string& name) {
  const auto closed = logs_.contains(name) ? closed_.end() : std::ranges::find(closed_, name, &Closed::name);
  if (closed == closed_.end()) return;
  add_orphan(scan_process(policy_.journal_dir, name).value_or(FolderScan{.name = name, .end = closed->end}));
  usage.disk -= closed->size;
  closed_.erase(closed);
}

Store::Store(Scheduler& scheduler, Executor& disk, Policy policy)
    : scheduler_(scheduler),
      disk_(disk),
      policy_(std::move(policy)),
      clean_up_(scheduler, [this] { run_or_retry(clean_up_, [this] { clean_up(); }); }) {
  if (!policy_.journal_dir.empty()) journal_ = std::make_unique<Journal>(scheduler, disk, *this);
}

Store::~Store() = default;

Log& Store::log(const std::string& name) {
  reopen(name);
  if (!logs_.contains(name)) add_orphan({.name = name});
  Log& log = logs_.at(name);
  if (log.state != Log::State::orphaned) return log;
  orphans_.remove(&log);
  log.state = Log::State::opening;
  knows_processes_ = true;
  clean_up_soon();
  process_added.notify();
  return log;
}

void Store::forget(const std::string& name) {
  const auto found = logs_.find(name);
  if (found == logs_.end() || found->second.state == Log::State::orphaned) return;
  Log& log = found->second;
  orphans_.push_back(&log);
  log.state = Log::State::orphaned;
  clean_up_soon();
  log.changed.notify();  // A follower then shows the last lines and lets go.
}

bool Store::import(const std::string& name, LineNumber first, std::string_view records) {
  const LineRange lines = LineRange::parse(records, first);
  if (first > highest_line || lines.records.size() != records.size()) return false;
  Log& log = this->log(name);
  log.skip_to(first);
  const LineRange unknown = lines.from(log.end());
  const bool has_secrets = masks.occur_in(unknown.records);
  const std::string hidden = has_secrets ? with_secrets_hidden(unknown.records, masks) : "";
  log.append(has_secrets ? hidden : unknown.records, unknown.end - unknown.first);
  return true;
}

Batch Store::make_note(Source source, std::string_view text) {
  Batch batch;
  batch.begin(scheduler_.wall_time(), source, note_prefix);
  add_text(text, masks, batch);
  return batch;
}

std::uint64_t Store::memory_bound() const { return policy_.memory_bound / (memory_is_scarce() ? 4 : 1); }

void Store::make_room() {
  const std::uint64_t bound = memory_bound();
  if (usage.memory <= bound) return;
  // Going a little below the bound spreads the cost of looking at every process over many reads.
  if (had_memory_for([&] { shed(Tier::memory, bound - (bound / 32), DropPriority::Status::owed); })) return;
  // Choosing takes memory too. With none at all, everybody's lines go.
  for (auto& [name, log] : logs_) {
    while (log.drop_priority(Tier::memory)) log.drop_oldest(Tier::memory);
  }
}

void Store::flush(std::function<void()> done) {
  if (journal_) return journal_->flush(std::move(done));
  flushed_.push_back(std::move(done));
  clean_up_soon();
}

void Store::restore_markers() {
  for (auto& [name, log] : logs_) {
    if (journal_ && log.end() > 0) journal_->want_write(log);
  }
}

void Store::shed(Tier tier, std::uint64_t target, DropPriority::Status least,
                 const std::function<void(Log&)>& before_loss) {
  const std::uint64_t& used = tier == Tier::memory ? usage.memory : usage.disk;
  for (; tier == Tier::disk && used > target && !closed_.empty(); closed_.pop_front()) {
    journal_->remove_files(closed_.front().name);
    usage.disk -= closed_.front().size;
  }
  if (used <= target) return;
  // The name decides a tie, so that a simulation repeats exactly.
  std::priority_queue<std::tuple<DropPriority, std::string_view, Log*>> candidates;
  const auto consider = [&](Log& log) {
    const auto priority = log.drop_priority(tier);
    if (priority && priority->status >= least) candidates.emplace(*priority, log.name(), &log);
  };
  for (auto& [name, log] : logs_) consider(log);
  while (used > target && !candidates.empty()) {
    Log* loser = std::get<Log*>(candidates.top());
    candidates.pop();
    if (before_loss) before_loss(*loser);
    loser->drop_oldest(tier);
    consider(*loser);
  }
}

void Store::on_append(Log& log) {
  if (usage.memory > memory_bound()) clean_up_soon();
  if (journal_) journal_->want_write(log);
}

void Store::want_load(std::weak_ptr<PendingLoad> load) { journal_->want_load(std::move(load)); }

void Store::clean_up_soon() {
  if (!clean_up_.pending()) clean_up_.soon();
}

void Store::clean_up() {
  for (auto& [name, log] : logs_) {
    if (log.state == Log::State::opening) log.state = Log::State::open;
    log.free_released();
  }
  make_room();
  if (knows_processes_) close_old_orphans();
  for (const auto& done : std::exchange(flushed_, {})) done();
}

void Store::close_old_orphans() {
  auto orphan = orphans_.begin();
  for (std::size_t left = orphans_.size(); left > orphans_kept(); --left) {
    Log& log = **orphan;
    const bool is_viewed = log.has_cursors() && left <= viewed_orphan_bound;
    if (is_viewed || (journal_ && !journal_->let_go_of(log))) {
      ++orphan;
      continue;
    }
    log.changed.notify();  // A Browser may be waiting for a load that will never finish.
    if (journal_ && log.end() > 0) {
      closed_.push_back({log.name(), log.end(), std::max<std::uint64_t>(log.disk_size(), 4096)});
      usage.disk += closed_.back().size;
    }
    orphan = orphans_.erase(orphan);
    logs_.erase(logs_.find(log.name()));
  }
}

bool Store::can_cache_written() const {
  return usage.cache < scaled_to_limits(written_cache_bound) && !memory_is_scarce();
}

void Store::make_room_in_cache() {
  if (usage.cache <= scaled_to_limits(cache_bound) / (memory_is_scarce() ? 4 : 1)) return;
  for (auto& [name, log] : logs_) log.drop_cache();
}

}  // namespace pillion::logs
