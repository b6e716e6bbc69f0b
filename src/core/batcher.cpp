#include "core/batcher.hpp"

#include <algorithm>

namespace pillion::core {

BatchSize Batcher::room() const {
  // Lines must move even beside a snapshot that is too large by itself.
  constexpr std::size_t largest_snapshot = full_batch.bytes * 7 / 8;
  constexpr std::size_t closing_bytes = 2;

  const BatchSize limit = limit_.next();
  const std::size_t free = full_batch.bytes - closing_bytes - std::min(snapshot_bytes_, largest_snapshot);
  return {limit.entries, std::min(limit.bytes, free)};
}

BatchSize Batcher::pack(std::string& body, bool may_retry) {
  snapshot_bytes_ = body.size();
  packed_ = {};
  const BatchSize limit = room();
  if (limit.entries == 0) return {};
  // Other lines get at least every second turn.
  const auto retrying = may_retry && !has_retried_ ? std::ranges::find_if(outboxes_, &Outbox::retry_set_aside)
                                                   : outboxes_.end();
  has_retried_ = retrying != outboxes_.end();
  if (has_retried_) return packed_ = (*retrying)->offer({1, 1}, full_batch.bytes, body);

  std::vector<Outbox*> hungry;
  std::ranges::copy_if(outboxes_, std::back_inserter(hungry),
                       [](Outbox* box) { return box->sendable() > 0; });
  while (!hungry.empty() && !packed_.reaches(limit)) {
    std::vector<Outbox*> served;
    for (std::size_t turn = 0; turn < hungry.size() && !packed_.reaches(limit); ++turn) {
      BatchSize left = limit;
      left -= packed_;
      const std::size_t sharers = hungry.size() - turn;
      const BatchSize share{std::max<std::size_t>(left.entries / sharers, 1), left.bytes / sharers};
      // The first entry goes whatever its size, or a shrunken limit would hold it back for ever.
      const BatchSize taken =
          hungry[turn]->offer(share, packed_.entries == 0 ? full_batch.bytes : left.bytes, body);
      packed_ += taken;
      if (taken.entries > 0) served.push_back(hungry[turn]);
    }
    hungry = std::move(served);
  }
  return packed_;
}

void Batcher::settle(BeatOutcome outcome, Duration round_trip) {
  const BatchSize sent = std::exchange(packed_, {});
  limit_.settle(sent, outcome, round_trip);
  // A line that failed keeps its turn, for its second chance.
  if (outcome == BeatOutcome::accepted)
    std::ranges::stable_partition(outboxes_, [](Outbox* box) { return !box->offered(); });
  Outbox* failed = nullptr;
  for (Outbox* box : outboxes_) {
    if (outcome == BeatOutcome::accepted) box->confirm();
    if (outcome != BeatOutcome::accepted && sent.entries == 0) box->forget_failure();
    if (sent.entries == 1 && box->offered() && outcome != BeatOutcome::unheard) failed = box;
    box->take_back();
  }
  if (failed && !failed->failed_alone(outcome))
    std::ranges::stable_partition(outboxes_, [failed](Outbox* box) { return box != failed; });
}

}  // namespace pillion::core
