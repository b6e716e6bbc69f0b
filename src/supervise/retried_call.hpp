#pragma once

#include "base/shortage.hpp"
#include "supervise/timed_call.hpp"

namespace pillion::supervise {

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
