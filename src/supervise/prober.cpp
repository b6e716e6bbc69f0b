#include "supervise/prober.hpp"

#include <algorithm>

#include "base/shortage.hpp"

namespace pillion::supervise {
namespace {

constexpr Duration shortage_pause = 100ms;

}  // namespace

Prober::Prober(Context& context, config::Probe probe, Purpose purpose, const config::Process& spec,
               const Instance& instance, std::function<Result<>()> guard,
               std::function<void(const Result<>&)> report)
    : context_(context),
      probe_(std::move(probe)),
      spec_(spec),
      instance_(instance),
      guard_(std::move(guard)),
      report_(std::move(report)),
      passing_(purpose == Purpose::liveness),
      failing_since_(context.scheduler.now()),
      next_(context.scheduler, [this] { check(); }) {
  next_.after(passing_ ? probe_.interval : 2ms);
}

void Prober::check() {
  next_.after(shortage_pause);  // Stands if this throws.
  if (const Result<> guarded = guard_(); !guarded) return checked(guarded);
  call_ = context_.launcher.call(
      *probe_.action, spec_, instance_, probe_.timeout,
      [this](const Result<>& result) { checked(result ? guard_() : excuse_shortage(result)); });
  next_.cancel();
}

/// A program that cannot fork or start a thread fails in any way at all, or waits.
Result<> Prober::excuse_shortage(const Result<>& failure) {
  if (!std::holds_alternative<config::Command>(*probe_.action) || context_.launcher.has_room_for_a_program())
    return failure;
  const auto shortage = fail_errno("too few processes are left to judge by a probe", EAGAIN);
  say_shortage(shortage.error());
  return shortage;
}

void Prober::checked(const Result<>& result) {
  call_.reset();
  if (!result && is_shortage(result.error().code)) return next_.after(shortage_pause);
  failures_ = result ? 0 : failures_ + 1;
  const bool was_passing = passing_;
  passing_ = result || (was_passing && failures_ < probe_.failures);

  const Instant now = context_.scheduler.now();
  if (was_passing) failing_since_ = now;
  // Waiting a tenth of the time so far finds a quick starter quickly and leaves a slow one in peace.
  const Duration eager = std::max<Duration>((now - failing_since_) / 10, 2ms);
  next_.after(passing_ ? probe_.interval : std::min(eager, probe_.interval));

  std::function{report_}(passing_ ? Result<>() : result);  // A copy, which outlives this.
}

}  // namespace pillion::supervise
