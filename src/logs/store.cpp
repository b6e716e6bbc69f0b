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

  const auto surveys = survey_journal(journal_dir);
  if (!surveys) return std::unexpected(surveys.error());
  for (const Survey& survey : *surveys) {
    const std::string directory = process_directory(journal_dir, survey.name);
    store->logs_.try_emplace(survey.name, *store, survey.name, Shelf(directory, survey, writing), survey.end,
                             survey.damaged);
    if (survey.damaged && writing) {
      log::warning("{} is damaged or was cut short; the lines concerned are lost",
                   segment_path(directory, survey.segments.back().first));
    }
  }
  return store;
}

Store::Store(Scheduler& scheduler, Executor& disk, Policy policy)
    : scheduler_(scheduler), policy_(std::move(policy)), chores_(scheduler, [this] {
        make_room();
        for (const auto& done : std::exchange(flushed_, {})) done();
      }) {
  if (!policy_.journal_dir.empty()) journal_ = std::make_unique<Journal>(scheduler, disk, *this);
}

Store::~Store() = default;

Log& Store::log(const std::string& name) {
  auto found = logs_.find(name);
  if (found == logs_.end()) {
    Shelf shelf(process_directory(policy_.journal_dir, name), Survey{name}, false);
    found = logs_.try_emplace(name, *this, name, std::move(shelf), 0, false).first;
    log_added.notify();
  }
  found->second.adopt();
  return found->second;
}

bool Store::import(const std::string& name, LineNumber first, std::string_view records) {
  const Run run = Run::parse(records, first);
  if (first > highest_line || run.records.size() != records.size()) return false;
  Log& log = this->log(name);
  log.skip_to(first);
  const Run unknown = run.from(log.end());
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
  // Choosing takes memory too. With none at all, everybody's lines go.
  const bool chose = usage.memory <= bound || had_memory_for([&] {
                       // Going a little below the bound spreads the cost of looking at every process over
                       // many reads.
                       shed(Log::Tier::memory, bound - (bound / 32), Log::Spare::Need::owed);
                     });
  if (chose) return;
  for (auto& [name, log] : logs_) {
    while (log.spare(Log::Tier::memory)) log.drop_oldest(Log::Tier::memory);
  }
}

void Store::flush(std::function<void()> done) {
  if (journal_) return journal_->flush(std::move(done));
  flushed_.push_back(std::move(done));
  chores_.soon();
}

void Store::restore_markers() {
  for (auto& [name, log] : logs_) {
    if (journal_ && log.end() > 0) journal_->want_write(log);
  }
}

void Store::shed(Log::Tier tier, std::uint64_t target, Log::Spare::Need least,
                 const std::function<void(Log&)>& before_loss) {
  const std::uint64_t& used = tier == Log::Tier::memory ? usage.memory : usage.disk;
  if (used <= target) return;
  std::priority_queue<std::pair<Log::Spare, Log*>> candidates;
  const auto consider = [&](Log& log) {
    if (const auto spare = log.spare(tier); spare && spare->need >= least) candidates.emplace(*spare, &log);
  };
  for (auto& [name, log] : logs_) consider(log);
  while (used > target && !candidates.empty()) {
    Log* loser = candidates.top().second;
    candidates.pop();
    if (before_loss) before_loss(*loser);
    loser->drop_oldest(tier);
    consider(*loser);
  }
}

void Store::on_append(Log& log) {
  if (usage.memory > memory_bound()) chores_.soon();
  if (journal_) journal_->want_write(log);
}

void Store::want_load(Log& log) { journal_->want_load(log); }

bool Store::can_cache_written() const {
  return usage.cache < scaled_to_limits(written_cache_bound) && !memory_is_scarce();
}

void Store::make_room_in_cache() {
  if (usage.cache <= scaled_to_limits(cache_bound) / (memory_is_scarce() ? 4 : 1)) return;
  for (auto& [name, log] : logs_) log.drop_cache();
}

}  // namespace pillion::logs
