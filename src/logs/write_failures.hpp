#pragma once

#include <map>

#include "base/complaint.hpp"
#include "logs/segment_index.hpp"

namespace pillion::logs {

class Log;

/// Which Logs cannot be written, when each is tried again, and what is said of it.
class WriteFailures {
 public:
  /// A Log whose last write failed.
  struct Failure {
    Error error{};
    unsigned tries = 0;  ///< In a row, with nothing written.
    Instant retry_at{};
    Duration waited{};  ///< Between tries, since the last write that succeeded whole.
    bool disk_full = false;
    bool lasting = false;  ///< No child waits for this Log any more.

    bool has_used_quick_tries() const { return tries >= 6; }
  };

  const Failure* of(const Log& log) const;

  /// Takes the outcome of each write.
  void note(const Log& log, const SegmentWrite::Outcome& outcome, Instant now);

  void forget(const Log& log) { histories_.erase(&log); }

 private:
  struct History {
    std::optional<Failure> failure;
    std::optional<Instant> last_lasting;
    Complaint complaint;
  };

  void say_lasting(const Failure& failure, Instant now);

  std::map<const Log*, History> histories_;
  Complaint passing_;
  Complaint full_;
  Instant last_full_;
  Instant burst_began_;
  unsigned said_in_burst_ = 0;
};

}  // namespace pillion::logs
