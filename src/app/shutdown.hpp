#pragma once

#include <functional>
#include <optional>

#include "app/services.hpp"
#include "app/workload.hpp"
#include "link/shim.hpp"

namespace pillion::app {

/// The steps from the first moment of a shutdown to the exit, in their order and within their time.
class Shutdown {
 public:
  enum class Cause {
    request,  ///< A signal.
    own_end,  ///< The command ended by itself, so nobody is waiting: its output is seen safely off.
  };

  /// `shim` is null unless this Pillion is one. `finished` is called once, from the loop.
  Shutdown(Scheduler& scheduler, const config::Config& config, Services& services, Workload& workload,
           link::Shim* shim, std::function<void()> finished);

  /// A request during a shutdown that was none ends its unhurried waits.
  void begin(Cause cause);

  /// Kills the children now.
  void force(std::string_view reason);

  bool begun() const { return begun_; }

 private:
  enum class Step {
    none,
    drain,
    linger,
    stop,
    linger_for_shims,
    last_word,
    memos,
    journal,
    console,
    finished
  };

  void advance();
  void start_step(const std::function<void()>& done);
  std::optional<Duration> step_limit() const;
  void apply_bound();

  Scheduler& scheduler_;
  const config::Config& config_;
  Services& services_;
  Workload& workload_;
  link::Shim* shim_;
  std::function<void()> finished_;

  bool begun_ = false;
  Step step_ = Step::none;
  Cause cause_ = Cause::own_end;
  bool forced_ = false;
  std::optional<Instant> deadline_;
  Timer next_;
  Timer kill_;
  Timer give_up_;
};

}  // namespace pillion::app
