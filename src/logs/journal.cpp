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
constexpr Duration retry_delay = 1s;

/// Shared by the processes whose lines are loaded together.
constexpr std::size_t load_budget = std::size_t{4} << 20U;

/// Several for each process, so that dropping one never takes most of a process's share.
std::uint64_t segment_size_for(const Store& store) {
  const std::uint64_t bound = store.policy().disk_bound;
  return std::clamp<std::uint64_t>(bound / 4 / (store.logs().size() + 1), bound / 4096, bound / 256);
}

}  // namespace

Journal::Journal(Scheduler& scheduler, os::Worker& disk, Store& store)
    : scheduler_(scheduler),
      disk_(disk),
      store_(store),
      plan_(scheduler, [this] { plan_write(); }),
      submit_(scheduler, [this] { submit_write(); }),
      patience_(scheduler, [this] { on_too_slow(); }),
      load_(scheduler, [this] { submit_load(); }) {}

void Journal::want_write(Log& log) {
  unwritten_.insert(&log);
  schedule_write();
  if (store_.gate.is_open()) regulate();
}

void Journal::flush(std::function<void()> done) {
  after_next_write_.push_back(std::move(done));
  schedule_write();
}

void Journal::schedule_write() {
  if (writing_) return;
  if (!after_next_write_.empty() || (!failure_ && store_.usage.memory >= gather_size)) return plan_.soon();
  if (!unwritten_.empty() && !plan_.pending()) plan_.after(failure_ ? retry_delay : gather_time);
}

void Journal::plan_write() {
  if (unwritten_.empty()) {
    for (const auto& done : std::exchange(after_next_write_, {})) done();
    return;
  }
  const auto shed_for_unwritten = [this](std::uint64_t room, Need least) {
    const auto losers = store_.shed(Log::Tier::disk, room - std::min(room, store_.usage.memory), least);
    unwritten_.insert(losers.begin(), losers.end());
  };
  shed_for_unwritten(store_.policy().disk_bound, Need::owed);
  // On a disk that is smaller than the bound, new lines take the place of those that nobody waits for.
  if (failure_ && (failure_->code == ENOSPC || failure_->code == EDQUOT)) {
    shed_for_unwritten(store_.usage.disk, Need::released);
  }

  for (Log* log : std::exchange(unwritten_, {})) {
    planned_logs_.push_back(log);
    planned_.push_back(log->errand(segment_size_for(store_)));
  }
  writing_ = true;
  after_this_write_ = std::exchange(after_next_write_, {});
  // A turn later, so that whatever was set off before the last of these lines reaches the disk before it.
  submit_.soon();
}

void Journal::submit_write() {
  write_began_ = scheduler_.now();
  disk_.ask(
      [errands = std::exchange(planned_, {})] {
        std::vector<Errand::Outcome> outcomes(errands.size());
        std::ranges::transform(errands, outcomes.begin(), &Errand::carry_out);
        return outcomes;
      },
      [this, alive = std::weak_ptr(alive_)](const std::vector<Errand::Outcome>& outcomes) {
        if (!alive.expired()) on_written(std::exchange(planned_logs_, {}), outcomes);
      });
}

void Journal::on_written(const std::vector<Log*>& logs, const std::vector<Errand::Outcome>& outcomes) {
  writing_ = false;
  failure_.reset();
  for (std::size_t index = 0; index < logs.size(); ++index) {
    logs[index]->finish_errand(outcomes[index]);
    if (logs[index]->has_unwritten()) unwritten_.insert(logs[index]);
    if (outcomes[index].error) failure_ = outcomes[index].error;
  }
  if (failure_ && !std::exchange(failure_told_, true)) {
    log::warning("cannot write the journal: {}; lines wait in memory until it can be written",
                 failure_->message);
  }
  if (scheduler_.now() - write_began_ < disk_patience) too_slow_ = false;
  const auto flushed = std::exchange(after_this_write_, {});
  schedule_write();
  patience_.cancel();
  regulate();
  for (const auto& done : flushed) done();
}

/// A flood outruns even a healthy disk, so it waits; but never for a disk that is failing or too slow.
void Journal::regulate() {
  if (failure_ || too_slow_ || store_.usage.memory < store_.policy().memory_bound / 4) {
    if (!store_.gate.is_open()) store_.gate.open();
    return;
  }
  store_.gate.close();
  patience_.after(disk_patience);
}

void Journal::on_too_slow() {
  too_slow_ = true;
  if (!std::exchange(slowness_told_, true)) {
    log::warning(
        "the disk under {} is too slow for this output; lines wait in memory, and the oldest may be lost",
        store_.policy().journal_dir);
  }
  regulate();
}

void Journal::want_load(Log& log) {
  unloaded_.insert(&log);
  if (!loading_ && !load_.pending()) load_.soon();
}

void Journal::submit_load() {
  const std::size_t share =
      std::clamp<std::size_t>(load_budget / (unloaded_.size() + 1), 4096, load_budget / 4);
  const auto logs = std::exchange(unloaded_, {});
  std::vector<std::pair<Log*, Load>> requests;
  std::vector<Log*> moot;
  for (Log* log : logs) {
    if (auto request = log->wanted_load(share)) {
      requests.emplace_back(log, std::move(*request));
    } else {
      moot.push_back(log);
    }
  }
  loading_ = true;
  disk_.ask(
      [requests] {
        std::vector<Result<Loaded>> results;
        results.reserve(requests.size());
        for (const auto& request : requests) results.push_back(load(request.second));
        return results;
      },
      [this, requests, alive = std::weak_ptr(alive_)](std::vector<Result<Loaded>> results) {
        if (!alive.expired()) on_loaded(requests, std::move(results));
      });
  for (const Log* log : moot) log->changed.notify();
}

void Journal::on_loaded(const std::vector<std::pair<Log*, Load>>& requests,
                        std::vector<Result<Loaded>> results) {
  store_.make_room_in_cache();
  // Requests made meanwhile are mostly these same ones; whoever needs more asks again when notified.
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto& [log, request] = requests[index];
    if (results[index]) {
      unloaded_.erase(log);
      log->finish_load(request, std::move(*results[index]));
    } else {
      unloaded_.insert(log);
      load_.after(retry_delay);
    }
  }
  loading_ = false;
  if (!unloaded_.empty() && !load_.pending()) load_.soon();
  for (std::size_t index = 0; index < requests.size(); ++index) {
    if (results[index]) requests[index].first->changed.notify();
  }
}

}  // namespace pillion::logs
