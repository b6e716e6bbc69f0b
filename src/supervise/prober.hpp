#pragma once

#include <functional>
#include <memory>

#include "supervise/context.hpp"

namespace pillion::supervise {

/// Repeats one probe's check on one child, and reports after each whether it counts as passing.
class Prober {
 public:
  enum class Purpose {
    readiness,  ///< Assumed failing at first, and checked often until it passes.
    liveness,   ///< Assumed passing at first.
  };

  /// `spec` and `instance` outlive the Prober. `report` may destroy it. A check is made only if `guard`
  /// passes before it, and passes only if `guard` does after it. One that Pillion could not make counts for
  /// nothing.
  Prober(Context& context, config::Probe probe, Purpose purpose, const config::Process& spec,
         const Instance& instance, std::function<Result<>()> guard,
         std::function<void(const Result<>&)> report);

 private:
  void check();
  Result<> excuse_shortage(const Result<>& failure);
  void checked(const Result<>& result);

  Context& context_;
  config::Probe probe_;
  const config::Process& spec_;
  const Instance& instance_;
  std::function<Result<>()> guard_;
  std::function<void(const Result<>&)> report_;
  bool passing_;
  unsigned failures_ = 0;
  Instant failing_since_;
  Timer next_;
  std::unique_ptr<Call> call_;
};

}  // namespace pillion::supervise
