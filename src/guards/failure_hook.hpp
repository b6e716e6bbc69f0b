#pragma once

#include <optional>
#include <string>

#include "supervise/unit.hpp"

namespace pillion::guards {

/// Calls the `on_failure` of one process, one call at a time. Failures that a restart follows are told at
/// growing pauses, and the latest stands for all of a pause. Call from the loop's thread.
class FailureHook {
 public:
  static constexpr Duration timeout = 30s;
  static constexpr Duration first_pause = 10s;
  static constexpr Duration longest_pause = 10min;

  /// `folder` is where a hook runs that serves every process. `on_rest` is called when `is_busy` ends.
  FailureHook(supervise::Context& context, std::string folder, std::function<void()> on_rest);

  /// Call at once, before another child has added lines.
  void report(const supervise::Unit& unit, const supervise::Failure& failure);
  /// The Unit has changed.
  void follow(const supervise::Status& status);

  /// A call is under way, or is about to be.
  bool is_busy() const { return call_ || (waiting_ && !is_held_back()); }

 private:
  struct Alert {
    supervise::Failure failure;
    config::Process spec;
    std::uint64_t run;
    std::uint64_t restarts;
    std::string lines;
    bool is_final = false;  ///< No restart follows it.
  };

  bool is_held_back() const;
  void call();

  supervise::Context& context_;
  std::string folder_;
  std::function<void()> on_rest_;
  std::optional<Alert> waiting_;
  supervise::Failure told_;      ///< By the latest call.
  config::Process called_spec_;  ///< Outlives `call_`.
  std::unique_ptr<supervise::Call> call_;
  Duration pause_{};
  Instant paused_until_{};
  Timer timer_;
};

}  // namespace pillion::guards
