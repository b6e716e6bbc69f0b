#include "app/shutdown.hpp"

#include <algorithm>

namespace pillion::app {

Shutdown::Shutdown(Scheduler& scheduler, supervise::Workload& workload, std::optional<Duration> timeout,
                   std::vector<Step> steps, Done finished)
    : scheduler_(scheduler),
      workload_(workload),
      timeout_(timeout),
      steps_(std::move(steps)),
      finished_(std::move(finished)),
      step_done_(scheduler, [this] { advance(); }),
      step_late_(scheduler, [this] { advance(); }),
      kill_(scheduler, [this] { force("the shutdown timeout is over"); }),
      give_up_(scheduler, [this] { finished_(); }) {}

void Shutdown::begin(Cause cause) {
  if (cause == Cause::request && !was_requested_) {
    was_requested_ = true;
    if (timeout_) {
      deadline_ = scheduler_.now() + *timeout_;
      kill_.at(*deadline_ - std::min<Duration>(*timeout_ / 10, 2s));  // The rest is for the last beat.
      give_up_.at(deadline_);
    }
    limit_step();
  }
  if (has_begun()) return;
  workload_.freeze();
  advance();
}

void Shutdown::request(bool may_linger) {
  const std::optional<Duration> time = timeout_ ? timeout_ : time_granted;
  workload_.exit_by(may_linger && time && !has_begun() ? std::optional(scheduler_.now() + *time)
                                                       : std::nullopt);
  begin(Cause::request);
}

void Shutdown::force(std::string_view reason) {
  is_forced_ = true;
  workload_.kill_all(reason);
  limit_step();
}

std::optional<Duration> Shutdown::time_left() const {
  return deadline_.transform([this](Instant deadline) { return deadline - scheduler_.now(); });
}

void Shutdown::advance() {
  step_done_.cancel();
  step_late_.cancel();
  if (steps_begun_ == steps_.size()) return finished_();
  const Step& step = steps_[steps_begun_++];
  step_ends_ = Instant::max();
  if (step.limit) limit_to(*step.limit);
  if (step.leaves_time && timeout_) limit_to(time_left().value_or(*timeout_) * 3 / 4);
  limit_step();
  step.start(*this, [this, begun = steps_begun_] {
    if (steps_begun_ == begun) step_done_.soon();
  });
}

void Shutdown::limit_step() {
  if (steps_begun_ == 0) return;
  const Step& step = steps_[steps_begun_ - 1];
  if (was_requested_ && step.limit_on_request) limit_to(*step.limit_on_request);
  if (is_forced_ && step.ends_on_force) limit_to(0s);
}

void Shutdown::limit_to(Duration limit) {
  step_ends_ = std::min(step_ends_, scheduler_.now() + limit);
  step_late_.at(step_ends_);
}

}  // namespace pillion::app
