#pragma once

#include "base/shortage.hpp"
#include "os/loop.hpp"
#include "supervise/launcher.hpp"

/// The timing of a probe or a hook, whatever its kind.
namespace pillion::supervise {

struct CallTerms {
  os::Loop& loop;
  Duration timeout;
  /// An error whose code `is_shortage` means that the call was not made: the child has seen nothing of it.
  std::function<void(Result<>)> done;
};

/// Delivers the first outcome, or a timeout, from a timer: `done` may then destroy the call.
class TimedCall : public Call {
 public:
  explicit TimedCall(const CallTerms& terms)
      : loop_(terms.loop),
        timeout_(terms.timeout),
        deadline_(loop_.now() + timeout_),
        timer_(loop_, [this, done = terms.done] {
          if (!outcome_) contain([this] { look_again(); });
          if (!outcome_ && has_time_left()) return;
          if (!outcome_) {
            outcome_ = std::unexpected(
                Error{format("timed out after {}", format_duration(timeout_)), was_made() ? 0 : EAGAIN});
          }
          timer_.cancel();
          release();
          done(*outcome_);
        }) {
    timer_.at(deadline_);
  }

 protected:
  void conclude(Result<> outcome) {
    if (outcome_) return;
    outcome_ = std::move(outcome);
    timer_.soon();
  }

  /// Call on giving the child something to answer. If the time is up already, it was Pillion that took it,
  /// and the clock starts again, once.
  void make_up_for_lateness() {
    if (outcome_ || has_time_left() || clock_restarted_) return;
    clock_restarted_ = true;
    restart_clock();
  }

  void restart_clock() {
    if (outcome_) return;
    deadline_ = loop_.now() + timeout_;
    timer_.at(deadline_);
  }

  bool has_time_left() const { return loop_.now() < deadline_; }
  os::Loop& loop() const { return loop_; }

 private:
  /// False while it still waits for something of Pillion's own, so that a timeout is not the child's fault.
  virtual bool was_made() const { return true; }

  /// The time is up, but Pillion may have been too busy to see an answer that is there.
  virtual void look_again() {}

  /// Ends whatever is still in progress.
  virtual void release() = 0;

  os::Loop& loop_;
  Duration timeout_;
  Instant deadline_;
  bool clock_restarted_ = false;
  std::optional<Result<>> outcome_;
  Timer timer_;
};

/// Makes a call again while Pillion lacks the means for it, until its timeout has passed.
class RetriedCall final : public Call {
 public:
  using Attempt = std::function<std::unique_ptr<Call>(const CallTerms&)>;

  RetriedCall(CallTerms terms, Attempt attempt)
      : terms_(std::move(terms)),
        attempt_(std::move(attempt)),
        give_up_at_(terms_.loop.now() + terms_.timeout),
        again_(terms_.loop, [this] { begin(); }) {
    begin();
  }

 private:
  static constexpr Duration pause = 50ms;

  void begin() {
    again_.after(pause);  // Stands if the attempt throws.
    contain([this] {
      call_ = attempt_({terms_.loop, terms_.timeout, [this](const Result<>& result) { ended(result); }});
      again_.cancel();
    });
  }

  void ended(const Result<>& result) {
    const bool was_made = result || !is_shortage(result.error().code);
    if (!was_made)
      say_shortage({"cannot make a probe or call a hook: " + result.error().message, result.error().code});
    if (!was_made && terms_.loop.now() + pause < give_up_at_) return again_.after(pause);
    std::function{terms_.done}(result);
  }

  CallTerms terms_;
  Attempt attempt_;
  Instant give_up_at_;
  Timer again_;
  std::unique_ptr<Call> call_;
};

}  // namespace pillion::supervise
