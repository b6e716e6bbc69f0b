#pragma once

#include "os/loop.hpp"
#include "supervise/launcher.hpp"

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
      : loop_(terms.loop), timer_(terms.loop, [this, terms] {
          const Result<> result = outcome_.value_or(std::unexpected(
              Error{format("timed out after {}", format_duration(terms.timeout)), was_made() ? 0 : EAGAIN}));
          outcome_ = result;
          release();
          terms.done(result);
        }) {
    timer_.after(terms.timeout);
  }

 protected:
  void conclude(Result<> outcome) {
    if (outcome_) return;
    outcome_ = std::move(outcome);
    timer_.soon();
  }

  os::Loop& loop() const { return loop_; }

 private:
  /// False while it still waits for something of Pillion's own, so that a timeout is not the child's fault.
  virtual bool was_made() const { return true; }

  /// Ends whatever is still in progress.
  virtual void release() = 0;

  os::Loop& loop_;
  std::optional<Result<>> outcome_;
  Timer timer_;
};

}  // namespace pillion::supervise
