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
constexpr Duration disk_patience = 2s;
constexpr Duration load_retry_delay = 200ms;

/// Shared by the processes whose lines are loaded together.
constexpr std::size_t load_budget = std::size_t{4} << 20U;

/// Several for each process, so that dropping one never takes most of a process's share.
std::uint64_t segment_size_for(const Store& store) {
  const std::uint64_t bound = store.policy().disk_bound;
  return std::clamp<std::uint64_t>(bound / 4 / (store.logs().size() + 1), bound / 4096, bound / 256);
}

}  // namespace

Journal::Journal(Scheduler& scheduler, Executor& disk, Store& store)
    : scheduler_(scheduler),
      disk_(disk),
      store_(store),
      plan_(scheduler, [this] { run_or_retry(plan_, [this] { plan_write(); }); }),
      submit_(scheduler, [this] { run_or_retry(submit_, [this] { submit_write(); }); }),
      patience_(scheduler, [this] { on_too_slow(); }),
      load_(scheduler, [this] { run_or_retry(load_, [this] { submit_load(); }); }) {}

void Journal::want_write(Log& log) {
  unwritten_.insert(&log);
  if (!write_) plan_by(due_time(log));
  if (store_.gate.is_open()) regulate();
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
    if (is_resting(*log)) continue;
    write->logs.push_back(log);
    write->errands.push_back(log->errand(segment_size_for(store_)));
  }
  write->outcomes.resize(write->errands.size());
  // A turn later, so that whatever was set off before the last of these lines reaches the disk before it.
  submit_.soon();
  write_ = std::move(write);
}

/// Its last write failed, and it is not yet time for the next.
bool Journal::is_resting(const Log& log) const {
  const auto* failure = failures_.of(log);
  return failure != nullptr && failure->retry_at > scheduler_.now() && after_this_write_.empty();
}

void Journal::make_room_on_disk() {
  const auto shed = [this](std::uint64_t room, std::uint64_t wanted, Need least) {
    store_.shed(Log::Tier::disk, room - std::min(room, wanted), least,
                [this](Log& loser) { unwritten_.insert(&loser); });
  };
  shed(store_.policy().disk_bound, store_.usage.writable(), Need::owed);

  // Where there is less room than the bound, new lines take the place of those that nobody waits for:
  // anybody's on a full disk, but only the process's own in a full folder.
  std::uint64_t wanted_of_all = 0;
  for (Log* log : unwritten_) {
    const auto* failure = failures_.of(*log);
    if (!failure || !is_out_of_room(failure->error) || is_resting(*log)) continue;
    if (failure->disk_full) {
      wanted_of_all += log->unwritten_bytes();
    } else if (failure->is_hopeless()) {
      log->make_way_on_disk();
    }
  }
  shed(store_.usage.disk, wanted_of_all, Need::released);
}

void Journal::submit_write() {
  write_began_ = scheduler_.now();
  if (!patience_.pending()) patience_.after(disk_patience);
  disk_.run(
      [write = write_, guard = store_.policy().guard] {
        std::ranges::transform(write->errands, write->outcomes.begin(),
                               [&](const Errand& errand) { return errand.carry_out(guard); });
        write->errands.clear();
      },
      [this, write = write_, alive = std::weak_ptr(alive_)] {
        // If `run` queues the job and then runs out of memory, the job is submitted twice.
        if (alive.expired() || write != write_) return;
        write_.reset();
        on_written(*write);
      });
}

void Journal::on_written(Write& write) {
  const Instant now = scheduler_.now();
  bool worth_another_try = false;
  for (std::size_t index = 0; index < write.logs.size(); ++index) {
    Log& log = *write.logs[index];
    Errand::Outcome& outcome = write.outcomes[index];
    log.finish_errand(outcome);
    had_memory_for([&] { failures_.note(log, outcome, now); });
    const auto* failure = failures_.of(log);
    log.set_stuck(failure != nullptr && failure->lasting);
    worth_another_try = worth_another_try || (failure != nullptr && !failure->is_hopeless());
    if (!outcome.error && !log.has_unwritten()) unwritten_.erase(&log);
  }
  if (now - write_began_ < disk_patience) {
    too_slow_ = false;
    slowness_.recovered();
  }
  if (worth_another_try) after_next_write_.splice(after_next_write_.begin(), after_this_write_);
  run_or_retry(plan_, [this] { schedule_write(); });
  patience_.cancel();
  regulate();
  finish_flushes();
}

void Journal::finish_flushes() {
  for (const auto& done : std::exchange(after_this_write_, {})) contain(done);
}

/// A flood outruns even a healthy disk, so it waits; but never for a folder that is failing, or a disk that
/// is too slow.
void Journal::regulate() {
  if (too_slow_ || store_.usage.writable() < store_.memory_bound() / 4) {
    if (!store_.gate.is_open()) store_.gate.open();
    return;
  }
  patience_.after(disk_patience);
  store_.gate.close();
}

void Journal::on_too_slow() {
  too_slow_ = true;
  regulate();
  if (slowness_.is_news(0, scheduler_.now())) {
    log::warning(
        "the disk under {} is too slow or does not answer; lines wait in memory, and the oldest may be lost",
        store_.policy().journal_dir);
  }
}

void Journal::want_load(Log& log) {
  unloaded_.insert(&log);
  if (!loading_ && !load_.pending()) load_.soon();
}

void Journal::submit_load() {
  if (loading_) return;
  const std::size_t budget = scaled_to_limits(load_budget);
  const std::size_t share = std::clamp<std::size_t>(budget / (unloaded_.size() + 1), 4096, budget / 4);
  std::vector<std::pair<Log*, Load>> requests;
  std::vector<Log*> moot;
  for (Log* log : unloaded_) {
    if (auto request = log->wanted_load(share)) {
      requests.emplace_back(log, std::move(*request));
    } else {
      moot.push_back(log);
    }
  }
  disk_.ask(
      [requests] {
        std::vector<Result<Loaded>> results;
        results.reserve(requests.size());
        for (const auto& request : requests) results.push_back(load(request.second));
        return results;
      },
      [this, requests, alive = std::weak_ptr(alive_)](std::vector<Result<Loaded>> results) {
        if (alive.expired()) return;
        loading_ = false;
        run_or_retry(load_, [&] { on_loaded(requests, std::move(results)); });
      });
  loading_ = true;
  for (Log* log : moot) {
    unloaded_.erase(log);
    log->changed.notify();
  }
}

void Journal::on_loaded(const std::vector<std::pair<Log*, Load>>& requests,
                        std::vector<Result<Loaded>> results) {
  store_.make_room_in_cache();
  // Requests made meanwhile are mostly these same ones; whoever needs more asks again when notified.
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto& [log, request] = requests[index];
    if (results[index]) {
      log->finish_load(request, std::move(*results[index]));
      unloaded_.erase(log);
    } else {
      load_.after(load_retry_delay);
      say_shortage(results[index].error());
    }
  }
  if (!unloaded_.empty() && !load_.pending()) load_.soon();
  for (std::size_t index = 0; index < requests.size(); ++index) {
    if (results[index]) requests[index].first->changed.notify();
  }
}

}  // namespace pillion::logs
