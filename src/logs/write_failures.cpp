#include "logs/write_failures.hpp"

#include "base/backoff.hpp"
#include "base/log.hpp"

namespace pillion::logs {

const WriteFailures::Failure* WriteFailures::of(const Log& log) const {
  const auto found = histories_.find(&log);
  if (found == histories_.end()) return nullptr;
  const std::optional<Failure>& failure = found->second.failure;
  return failure ? &*failure : nullptr;
}

void WriteFailures::note(const Log& log, const SegmentWrite::Outcome& outcome, Instant now) {
  if (!outcome.error && of(log) == nullptr) return;
  History& history = histories_[&log];
  const bool progressed = !outcome.error || !outcome.written.empty();
  const bool has_passed = progressed && history.failure && !history.failure->lasting;
  if (has_passed && passing_.is_news(history.failure->error.code, now))
    log::warning("a write to the journal had to be repeated: {}", history.failure->error.message);
  if (!outcome.error) {
    history.failure.reset();
    history.complaint.recovered();
    return;
  }
  if (!history.failure) history.failure = Failure{};
  Failure& failure = *history.failure;
  failure.tries = progressed ? 0 : failure.tries + 1;
  const Duration pause = backoff_delay(2ms, 1s, failure.tries, 0);
  failure.retry_at = now + pause;
  failure.waited += pause;
  failure.disk_full = outcome.disk_full;
  failure.error = *outcome.error;
  // A folder that has only just recovered does not get to hold up the children again.
  const bool relapsed = history.last_lasting && now - *history.last_lasting < 1min;
  // Nor does one that takes a little now and then.
  const bool is_given_up = failure.has_used_quick_tries() || failure.waited >= 1s;
  failure.lasting = failure.lasting || is_given_up || failure.disk_full || relapsed;
  if (is_given_up) history.last_lasting = now;
  if (failure.disk_full) {
    if (now - last_full_ >= 1min) full_.recovered();
    last_full_ = now;
    if (full_.is_news(ENOSPC, now)) {
      log::warning("cannot write the journal: {}; the oldest lines make way, or new ones wait in memory",
                   failure.error.message);
    }
  } else if (is_given_up && history.complaint.is_news(failure.error.code, now)) {
    say_lasting(failure, now);
  }
}

/// When a whole disk fails, a thousand folders may.
void WriteFailures::say_lasting(const Failure& failure, Instant now) {
  constexpr unsigned longest_burst = 10;
  if (now - burst_began_ >= 1s) {
    burst_began_ = now;
    said_in_burst_ = 0;
  }
  if (++said_in_burst_ > longest_burst) return;
  log::warning("cannot write the journal: {}; its lines wait in memory, and the oldest may be lost{}",
               failure.error.message,
               said_in_burst_ == longest_burst ? "; more folders that fail just now are not named" : "");
}

}  // namespace pillion::logs
