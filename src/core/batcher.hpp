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

  /// Whether this much is more than the next beat needs to be full.
  bool is_full(BatchSize staged) const { return staged.entries > 0 && staged.reaches(room()); }

  /// Appends entries to a body that holds the rest of the beat.
  BatchSize pack(std::string& body);

  /// Tells the outboxes and the limit what became of the beat last packed.
  void settle(BeatOutcome outcome);

 private:
  BatchSize room() const;

  std::vector<Outbox*> outboxes_;  ///< Those that were served longest ago come first.
  BatchLimit limit_;
  std::size_t snapshot_bytes_ = 0;
  BatchSize packed_;
};

}  // namespace pillion::core
