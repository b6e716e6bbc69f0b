#include "guards/failure_hook.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/log.hpp"

namespace pillion::guards {

FailureHook::FailureHook(supervise::Context& context, std::string folder, std::function<void()> on_rest)
    : context_(context),
      folder_(std::move(folder)),
      on_rest_(std::move(on_rest)),
      timer_(context.scheduler, [this] {
        call();
        if (!is_busy()) on_rest_();
      }) {}

void FailureHook::report(const supervise::Unit& unit, const supervise::Failure& failure) {
  if (!failure.gave_up)
    call();  // A first failure is told by itself, even if the second comes in the same turn.
  const supervise::Status& status = unit.status();
  Alert alert{failure,         unit.latest_spec(), status.run.number,
              status.restarts, unit.last_lines(),  failure.gave_up};
  if (waiting_) {
    if (failure.gave_up) alert.failure.reason = waiting_->failure.reason;
    alert.failure.gave_up = failure.gave_up || waiting_->failure.gave_up;
    alert.is_final = alert.is_final || waiting_->is_final;
  }
  waiting_ = std::move(alert);
  timer_.soon();
}

void FailureHook::follow(const supervise::Status& status) {
  if (!waiting_ || !is_held_back()) return;
  const auto kind = [](const supervise::Failure& one) { return std::pair(one.reason, one.exit_status); };
  // Whoever stops a loop that has been told of needs no call for more of the same.
  if (status.run.stopped_by && kind(waiting_->failure) == kind(told_)) return waiting_.reset();
  if (status.run.is_under_way() && status.run.number == waiting_->run && !status.run.stopped_by) return;
  waiting_->is_final = true;
  timer_.soon();
}

bool FailureHook::is_held_back() const {
  return !waiting_->is_final && context_.scheduler.now() < paused_until_;
}

void FailureHook::call() {
  if (call_ || !waiting_) return;
  if (is_held_back()) return timer_.at(paused_until_);

  const Instant now = context_.scheduler.now();
  pause_ =
      now > paused_until_ + longest_pause ? first_pause : std::clamp(2 * pause_, first_pause, longest_pause);
  paused_until_ = now + pause_;

  Alert alert = *std::exchange(waiting_, std::nullopt);
  const supervise::Failure& failure = told_ = alert.failure;
  called_spec_ = std::move(alert.spec);
  // A folder that is missing may be the very failure.
  const bool lacks_dir =
      failure.reason == supervise::Failure::Reason::spawn && !file_exists(called_spec_.dir);
  if (called_spec_.shares_on_failure || lacks_dir) called_spec_.dir = folder_;
  const supervise::Instance instance{.env = {{"PILLION_PROCESS", called_spec_.name},
                                             {"PILLION_REASON", std::string(name_of(failure.reason))},
                                             {"PILLION_EXIT_STATUS", std::to_string(failure.exit_status)},
                                             {"PILLION_RESTARTS", std::to_string(alert.restarts)},
                                             {"PILLION_GAVE_UP", failure.gave_up ? "1" : "0"}},
                                     .copy = failure.copy,
                                     .input = std::make_shared<const std::string>(std::move(alert.lines))};
  call_ = context_.launcher.call(
      *called_spec_.on_failure, called_spec_, instance, timeout, [this](const Result<>& outcome) {
        if (!outcome)
          log::warning("{}: its on_failure failed: {}", called_spec_.name, outcome.error().message);
        timer_.soon();
        call_.reset();
      });
}

}  // namespace pillion::guards
