#pragma once

#include <functional>
#include <memory>

#include "base/fd.hpp"
#include "base/scheduler.hpp"

namespace pillion::os {

/// The event loop. It sleeps until something happens, and no exception of an action leaves it.
class Loop final : public Scheduler {
 public:
  /// Throws std::system_error if there are no descriptors for it.
  Loop();
  ~Loop() override;

  /// Returns after `stop`. May be run again.
  void run();
  void stop();

  /// Runs `task` on the loop. The one call that another thread may make.
  void post(std::function<void()> task);

  Instant now() const override { return BootClock::now(); }
  WallTime wall_time() const override { return std::chrono::system_clock::now(); }
  double chance() override;

 private:
  friend class Watch;
  struct State;

  std::unique_ptr<State> state_;
};

/// Owns a non-blocking descriptor and says when it can be read or written. It holds no buffer.
/// Interest is level-triggered and lasts until it is withdrawn; an error or hang-up counts as ready,
/// and a call may be spurious. No action runs after it is withdrawn, and an action may destroy its Watch.
class Watch {
 public:
  Watch(Loop& loop, Fd fd, std::function<void()> on_readable, std::function<void()> on_writable = {});
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  int fd() const;
  /// Withdraws all interest, and gives the descriptor back.
  Fd release();

  // Both are off at first.
  void want_read(bool wanted);
  void want_write(bool wanted);

  enum class Ending {
    hang_up,  ///< The peer has stopped sending, or worse.
    failure,  ///< The connection is broken, or closed in both directions.
  };

  /// Until the next `want_read`, `on_readable` is called for this and never for data or spuriously.
  void want_only(Ending ending);

 private:
  friend class Loop;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pillion::os
