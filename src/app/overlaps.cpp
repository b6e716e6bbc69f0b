#include "app/overlaps.hpp"

#include "base/codec.hpp"
#include "base/log.hpp"
#include "state/directory.hpp"

namespace pillion::app {

Overlaps::Overlaps(Executor& disk, logs::Store& store, core::Client& core, const std::string& state_dir,
                   std::string process, std::string own)
    : disk_(disk),
      store_(store),
      core_(core),
      folder_(state_dir, process),
      process_(std::move(process)),
      own_(std::move(own)),
      copy_(store.scheduler(), [this] { copy_lines(); }),
      remove_(store.scheduler(), [this] { remove_once_saved(); }) {}

void Overlaps::deliver(std::function<void()> done) {
  done_ = std::move(done);
  // The last Pillion may have died between saving a record and removing it.
  if (const core::Agent* agent = core_.agent_of(process_)) last_id_ = agent->last_imported();
  folder_.remove(last_id_);
  take_next();
}

void Overlaps::stop() { done_ = nullptr; }

void Overlaps::take_next() {
  if (!done_) return;
  record_ =
      core_.agent_of(process_) ? folder_.oldest_ended(store_.scheduler().wall_time(), own_) : std::nullopt;
  // One that could not be saved or removed is left to the next Pillion.
  if (!record_ || record_->id == last_id_) {
    record_.reset();
    if (std::exchange(has_lingered_, true)) return done_();
    return core_.linger(true, [this] { take_next(); });
  }
  last_id_ = record_->id;
  end_ = json::decode<supervise::SavedIntent>(record_->intent).value_or(supervise::SavedIntent());

  auto opened =
      logs::Store::open(store_.scheduler(), disk_,
                        {.journal_dir = state::Directory::journal_in(record_->path), .read_only = true});
  has_lingered_ = false;
  agent().begin_import();
  if (!opened) {
    log::warning("cannot read the lines of an overlapping run ({}); they are kept in {}",
                 opened.error().message, folder_.set_journal_aside(record_->id));
    return end_import();
  }
  logs::Log& lines = sources_.emplace_back(std::move(*opened))->log(process_);
  lines.skip_to(end_.lines_end);
  reader_ = lines.open_reader();
  next_line_ = 0;
  wake_up_ = lines.changed.subscribe([this] { copy_.soon(); });
  copy_.soon();
}

void Overlaps::copy_lines() {
  constexpr std::size_t most_at_once = std::size_t{1} << 20U;
  if (!done_ || !reader_) return;
  if (next_line_ >= sources_.back()->log(process_).end()) return end_import();
  const logs::Excerpt excerpt = reader_->read(next_line_, most_at_once);
  if (excerpt.first <= next_line_ && excerpt.records.empty()) return;  // The disk is being read.

  logs::Log& lines = store_.log(process_);
  const std::uint64_t count = std::ranges::count(excerpt.records, '\n');
  if (excerpt.first > next_line_) lines.skip_to(lines.end() + (excerpt.first - next_line_));
  if (count > 0) lines.append(excerpt.records, count);
  next_line_ = excerpt.first + count;
  store_.flush([this] { copy_.soon(); });
}

void Overlaps::end_import() {
  reader_.reset();
  if (end_.under_way) store_.log(process_).note(logs::Source::err, supervise::unclean_end_note);
  agent().end_import(record_->id, end_.failed);
  wake_up_ = agent().process().checkpoint().settled.subscribe([this] { remove_.soon(); });
  remove_.soon();
}

void Overlaps::remove_once_saved() {
  const state::Checkpoint& checkpoint = agent().process().checkpoint();
  if (checkpoint.is_saving()) return;
  wake_up_.reset();
  if (checkpoint.outcome()) folder_.remove(record_->id);
  record_.reset();
  take_next();
}

}  // namespace pillion::app
