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

BatchSize Batcher::pack(std::string& body) {
  snapshot_bytes_ = body.size();
  packed_ = {};
  const BatchSize limit = room();

  std::vector<Outbox*> hungry;
  std::ranges::copy_if(outboxes_, std::back_inserter(hungry), [](Outbox* box) { return box->waiting() > 0; });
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

void Batcher::settle(BeatOutcome outcome) {
  limit_.settle(packed_, outcome);
  const bool alone = packed_.entries == 1;
  // A refused line keeps its turn, for its second chance. One that merely keeps failing lets others pass.
  if (outcome == BeatOutcome::accepted || (alone && outcome != BeatOutcome::refused)) {
    std::ranges::stable_partition(outboxes_, [](Outbox* box) { return !box->offered(); });
  }
  for (Outbox* box : outboxes_) {
    if (outcome == BeatOutcome::accepted) {
      box->confirm();
      continue;
    }
    if (packed_.entries == 0) box->forget_refusal();
    if (outcome == BeatOutcome::refused && alone && box->offered()) box->refused();
    box->take_back();
  }
}

}  // namespace pillion::core
