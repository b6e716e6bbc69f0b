#pragma once

#include <string>
#include <vector>

#include "core/batch_limit.hpp"
#include "core/outbox.hpp"

namespace pillion::core {

/// Fills each beat from the outboxes, in equal shares; what one leaves goes to the others.
class Batcher {
 public:
  void add(Outbox& outbox) { outboxes_.push_back(&outbox); }
  void remove(Outbox& outbox) { std::erase(outboxes_, &outbox); }

  /// What the next beat can carry.
  BatchSize room() const;

  /// Whether this much is more than the next beat needs to be full.
  bool is_full(BatchSize staged) const { return staged.entries > 0 && staged.reaches(room()); }

  /// Appends entries to a body that holds the rest of the beat. With `may_retry`, that may be just one line
  /// which was set aside.
  BatchSize pack(std::string& body, bool may_retry);

  /// Tells the outboxes and the limit what became of the beat that is in flight, packed or not.
  void settle(BeatOutcome outcome, Duration round_trip);

  Duration core_time() const { return limit_.core_time(); }

 private:
  std::vector<Outbox*> outboxes_;  ///< Those that were served longest ago come first.
  BatchLimit limit_;
  std::size_t snapshot_bytes_ = 0;
  BatchSize packed_;
  bool has_retried_ = false;
};

}  // namespace pillion::core
