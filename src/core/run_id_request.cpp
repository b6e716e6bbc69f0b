#include "core/run_id_request.hpp"

#include <algorithm>

#include "base/backoff.hpp"

namespace pillion::core {

void RunIdRequest::begin() {
  end();
  stage_ = Stage::wanted;
}

bool RunIdRequest::hear(std::optional<RunId> run, bool settled, Instant now) {
  if (stage_ == Stage::none || stage_ == Stage::asking || !looking_) return false;
  if (stage_ == Stage::asked) {
    if (run && run != previous_) return true;
    fail(now);
  }
  previous_ = run;
  stage_ = settled && now >= not_before_ ? Stage::ready : Stage::wanted;
  return false;
}

void RunIdRequest::asked(RequestOutcome outcome, Instant now) {
  if (!is_wanted()) return;
  looking_ = false;
  if (outcome == RequestOutcome::perhaps) {
    stage_ = Stage::asked;
  } else if (!in_doubt()) {
    if (outcome == RequestOutcome::barred) failures_ = std::max(failures_, quick_attempts - 1);
    fail(now);
  }
}

void RunIdRequest::fail(Instant now) {
  stage_ = Stage::wanted;
  if (++failures_ >= quick_attempts)
    not_before_ = now + backoff_delay(5s, 5min, failures_ - quick_attempts, 0);
}

}  // namespace pillion::core
