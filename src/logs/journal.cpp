#include "logs/journal.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"

namespace pillion::logs {
namespace {

/// A write waits for more lines this long, unless this much has gathered.
constexpr Duration gather_time = 10ms;
constexpr std::uint64_t gather_size = std::uint64_t{512} << 10U;

/// How long children wait for the disk before it counts as too slow to wait for.
constexpr Duration disk_timeout = 2s;
constexpr Duration load_retry_delay = 200ms;

/// Several for each process, so that dropping one never takes most of a process's share.
std::uint64_t segment_size_for(const Store& store) {
  const std::uint64_t bound = store.policy().disk_bound;
  return std::clamp<std::uint64_t>(bound / 4 / (store.process_count() + 1), bound / 4096, bound / 256);
}

}  // namespace

Journal::Journal(Scheduler& scheduler, Executor& disk, Store& store)
    : scheduler_(scheduler),
      disk_(disk),
      store_(store),
      plan_(scheduler, [this] { run_or_retry(plan_, [this] { plan_write(); }); }),
      submit_(scheduler, [this] { run_or_retry(submit_, [this] { submit_write(); }); }),
      slow_write_(scheduler, [this] { on_too_slow(); }),
      load_(scheduler, [this] { run_or_retry(load_, [this] { submit_load(); }); }) {}

void Journal::want_write(Log& log) {
  unwritten_.insert(&log);
  if (!write_) plan_by(due_time(log));
  if (store_.gate.is_open()) update_gate();
}

void Journal::flush(std::function<void()> done) {
  after_next_write_.push_back(std::move(done));
  if (!write_) schedule_write();
}

Instant Journal::due_time(const Log& log) const {
  if (const auto* failure = failures_.of(log)) return failure->retry_at;
  const bool has_gathered = store_.usage.writable() >= scaled_to_limits(gather_size);
  return scheduler_.now() + (has_gathered ? Duration::zero() : gather_time);
}

void Journal::plan_by(Instant when) {
  if (plan_.pending() && plan_due_ <= when) return;
  plan_.at(when);
  plan_due_ = when;
}

void Journal::schedule_write() {
  if (!after_next_write_.empty()) return plan_by(scheduler_.now());
  for (const Log* log : unwritten_) plan_by(due_time(*log));
}

void Journal::plan_write() {
  after_this_write_.splice(after_this_write_.end(), after_next_write_);
  if (unwritten_.empty()) return finish_flushes();
  make_room_on_disk();

  auto write = std::make_shared<Write>();
  for (Log* log : unwritten_) {
    if (is_backing_off(*log)) continue;
    write->logs.push_back(log);
    write->changes.push_back(log->plan_write(segment_size_for(store_)));
  }
  write->outcomes.resize(write->changes.size());
  // A turn later, so that whatever was set off before the last of these lines reaches the disk before it.
  submit_.soon();
  write_ = std::move(write);
}

/// Its last write failed, and it is not yet time for the next.
bool Journal::is_backing_off(const Log& log) const {
  const auto* failure = failures_.of(log);
  return failure != nullptr && failure->retry_at > scheduler_.now() && after_this_write_.empty();
}

void Journal::make_room_on_disk() {
  const auto shed = [this](std::uint64_t room, std::uint64_t wanted, DropPriority::Status least) {
    store_.shed(Tier::disk, room - std::min(room, wanted), least,
                [this](Log& loser) { unwritten_.insert(&loser); });
  };
  shed(store_.policy().disk_bound, store_.usage.writable(), DropPriority::Status::owed);

  // Where there is less room than the bound, new lines take the place of those that nobody waits for:
  // anybody's on a full disk, but only the process's own in a full folder.
  std::uint64_t wanted_of_all = 0;
  for (Log* log : unwritten_) {
    const auto* failure = failures_.of(*log);
    if (!failure || !is_out_of_room(failure->error) || is_backing_off(*log)) continue;
    if (failure->disk_full) {
      wanted_of_all += log->unwritten_bytes();
    } else if (failure->has_used_quick_tries()) {
      log->make_way_on_disk();
    }
  }
  shed(store_.usage.disk, wanted_of_all, DropPriority::Status::released);
}

void Journal::submit_write() {
  write_began_ = scheduler_.now();
  if (!slow_write_.pending()) slow_write_.after(disk_timeout);
  disk_.run(
      [write = write_, guard = store_.policy().guard] {
        std::ranges::transform(write->changes, write->outcomes.begin(),
                               [&](const SegmentWrite& change) { return change.perform(guard); });
        write->changes.clear();
      },
      lifetime_.guard([this, write = write_] {
        // If `run` queues the job and then runs out of memory, the job is submitted twice.
        if (write != write_) return;
        write_.reset();
        on_written(*write);
      }));
}

void Journal::on_written(Write& write) {
  const Instant now = scheduler_.now();
  bool worth_another_try = false;
  for (std::size_t index = 0; index < write.logs.size(); ++index) {
    Log& log = *write.logs[index];
    SegmentWrite::Outcome& outcome = write.outcomes[index];
    log.finish_write(outcome);
    had_memory_for([&] {
      failures_.note(log, outcome, now);
      if (store_.syncer) store_.syncer->watch(log);
    });
    const auto* failure = failures_.of(log);
    log.set_stuck(failure != nullptr && failure->lasting);
    worth_another_try = worth_another_try || (failure != nullptr && !failure->has_used_quick_tries());
    if (!outcome.error && !log.has_unwritten()) unwritten_.erase(&log);
  }
  if (now - write_began_ < disk_timeout) {
    too_slow_ = false;
    slowness_.recovered();
  }
  if (worth_another_try) after_next_write_.splice(after_next_write_.begin(), after_this_write_);
  run_or_retry(plan_, [this] { schedule_write(); });
  slow_write_.cancel();
  update_gate();
  if (store_.has_too_many_orphans()) had_memory_for([this] { store_.clean_up_soon(); });
  finish_flushes();
}

bool Journal::let_go_of(Log& log) {
  if (unwritten_.contains(&log)) return false;
  failures_.forget(log);
  return true;
}

void Journal::remove_files(const std::string& name) {
  disk_.run(
      [directory = process_directory(store_.policy().journal_dir, name), guard = store_.policy().guard] {
        if (!guard || guard()) remove_process_files(directory);
      },
      {});
}

void Journal::finish_flushes() {
  for (const auto& done : std::exchange(after_this_write_, {})) contain(done);
}

/// A flood outruns even a healthy disk, so it waits; but never for a folder that is failing, or a disk that
/// is too slow.
void Journal::update_gate() {
  if (too_slow_ || store_.usage.writable() < store_.memory_bound() / 4) {
    if (!store_.gate.is_open()) store_.gate.open();
    return;
  }
  slow_write_.after(disk_timeout);
  store_.gate.close();
}

void Journal::on_too_slow() {
  too_slow_ = true;
  update_gate();
  if (slowness_.is_news(0, scheduler_.now())) {
    log::warning(
        "the disk under {} is too slow or does not answer; lines wait in memory, and the oldest may be lost",
        store_.policy().journal_dir);
  }
}

void Journal::want_load(std::weak_ptr<PendingLoad> load) {
  loads_.push_back(std::move(load));
  if (!loading_ && !load_.pending()) load_.soon();
}

void Journal::submit_load() {
  std::erase_if(loads_, [](const auto& load) { return load.expired(); });
  if (loading_ || loads_.empty()) return;
  std::vector<SegmentRead> requests;
  for (const auto& load : loads_) {
    SegmentRead& request = requests.emplace_back(load.lock()->request);
    request.max_bytes = std::min(request.max_bytes, load_share(loads_.size()));
  }
  disk_.ask(
      [requests = std::move(requests)] {
        std::vector<Result<SegmentRead::Outcome>> results(requests.size());
        std::ranges::transform(requests, results.begin(), &SegmentRead::perform);
        return results;
      },
      lifetime_.guard([this, loads = loads_](std::vector<Result<SegmentRead::Outcome>> results) {
        loading_ = false;
        run_or_retry(load_, [&] { on_loaded(loads, std::move(results)); });
      }));
  loading_ = true;
}

void Journal::on_loaded(const Loads& loads, std::vector<Result<SegmentRead::Outcome>> results) {
  store_.make_room_in_cache();
  load_.soon();  // For those that were asked for meanwhile.
  for (std::size_t index = 0; index < loads.size(); ++index) {
    if (!results[index]) {
      load_.after(load_retry_delay);
      say_shortage(results[index].error());
    } else if (const auto load = loads[index].lock()) {
      load->cursor.finish_load(std::move(*results[index]));
    }
  }
}

}  // namespace pillion::logs
