#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/scheduler.hpp"
#include "supervise/process.hpp"

namespace pillion::app {

/// Takes a list of steps from the first moment of a shutdown to the exit, in their order and within their
/// time.
class Shutdown {
 public:
  enum class Cause {
    request,  ///< A signal.
    own_end,  ///< The command ended by itself, so nobody is waiting: its output is seen safely off.
  };
  using Done = std::function<void()>;

  struct Step {
    std::function<void(const Shutdown&, const Done&)> start;
    std::optional<Duration> limit{};  ///< None for a step that has a deadline of its own.
    std::optional<Duration> limit_on_request{};
    bool ends_on_force = false;
    bool leaves_time = false;  ///< It takes at most three quarters of the timeout, even with no request.
  };

  /// `timeout` bounds it from the first request. `finished` is called from the loop.
  Shutdown(Scheduler& scheduler, supervise::Workload& workload, std::optional<Duration> timeout,
           std::vector<Step> steps, Done finished);

  /// Freezes the workload. A request during a shutdown that was none ends its unhurried waits.
  void begin(Cause cause);

  /// As `begin`. The first request lets Pinboard's lease run down, if it `may_linger` and there is time.
  void request(bool may_linger);
  /// How long Pillion may take with no `timeout`, if that is known.
  std::optional<Duration> time_granted;

  /// Kills the children now.
  void force(std::string_view reason);

  bool has_begun() const { return workload_.is_frozen(); }
  bool was_requested() const { return was_requested_; }
  std::optional<Duration> time_left() const;

 private:
  void advance();
  void limit_step();
  void limit_to(Duration limit);

  Scheduler& scheduler_;
  supervise::Workload& workload_;
  std::optional<Duration> timeout_;
  std::vector<Step> steps_;
  Done finished_;

  std::size_t steps_begun_ = 0;
  bool was_requested_ = false;
  bool is_forced_ = false;
  std::optional<Instant> deadline_;
  Instant step_ends_{};
  Timer step_done_;
  Timer step_late_;
  Timer kill_;
  Timer give_up_;
};

}  // namespace pillion::app
