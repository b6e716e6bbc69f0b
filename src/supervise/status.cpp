#include "supervise/status.hpp"

namespace pillion::supervise {

Duration settle_time_of(const config::Process& spec) {
  // With no probe, a server may take this long to load its code and find it broken.
  const Duration least = !spec.is_job() && !spec.ready && !spec.takes_requests() ? Duration(1s) : 100ms;
  return std::max(least, spec.min_uptime.value_or(0s));
}

std::string_view word_for_copy(const ReplicaStatus& copy) {
  if (copy.phase == Phase::backoff) return copy.crashes > 0 ? "crashing" : "restarting";
  if (copy.phase == Phase::draining || copy.phase == Phase::terminating) return "stopping";
  return copy.phase == Phase::alive ? "running" : name_of(copy.phase);
}

std::string_view word_for(const Status& status) {
  const bool has_no_child = status.phase == Phase::waiting || status.phase == Phase::backoff;
  return has_no_child ? word_for_copy(status) : name_of(status.state);
}

Intent intent_after(const Status& status, Want want, Origin by) {
  const Intent& last = status.intent;
  const bool changes_nothing = want == Want::stop || (status.state == State::running && !status.ending);
  const bool repeats_core = last.by == Origin::core && last.want == want && changes_nothing;
  return {want, repeats_core ? Origin::core : by, last.serial + 1, last.generation};
}

bool is_at_risk(const config::Process& spec, const Status& status) {
  return status.run.is_under_way() ||
         (spec.is_job() && status.awaits_start() && status.intent.by == Origin::core);
}

SavedIntent intent_to_save(const config::Process& spec, const Status& status, bool clean_exit) {
  const Intent& intent = status.intent;
  const bool is_job_at_risk = spec.is_job() && is_at_risk(spec, status);
  SavedIntent saved{.failed =
                        status.state == State::failed || status.state == State::running || is_job_at_risk};

  const bool lasts = intent.by == Origin::core || (intent.by == Origin::cli && !clean_exit);
  if (lasts && (intent.want == Want::stop || (intent.want == Want::run && !spec.is_job()))) {
    saved.want = intent.want;
    saved.by = intent.by;
    saved.succeeded = spec.is_job() && status.has_succeeded() && !clean_exit;
  }
  return saved;
}

}  // namespace pillion::supervise
