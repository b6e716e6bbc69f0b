#pragma once

#include <csignal>
#include <functional>
#include <map>

#include "base/scheduler.hpp"
#include "os/pid.hpp"

namespace pillion::os {

/// Keeps the stop signal from the later programs of a pipeline, so that in `server | tee log` the server's
/// last line arrives. Most end by themselves when their input does. Call from the loop's thread.
class PipeReaders {
 public:
  /// `own_input` is the pipe that the tree was given as stdin, or 0. `due` hears of a reader that is still
  /// there when its time is up.
  PipeReaders(Scheduler& scheduler, ino_t own_input, std::function<void(Pid)> due);

  /// How long a reader is left alone once nothing writes to its pipe and it has stopped reading. `without` is
  /// for one that has no handler: the signal would kill it in the middle of its last work, such as an upload.
  void set_grace(int signal, Duration with_handler, Duration without);

  /// True if the process reads a pipe, and so is to wait.
  bool hold(Pid pid);

  /// As `hold`, but not for one whose input had run out before the stop began, as in `echo key | server`.
  bool hold_if_fed(Pid pid);

 private:
  struct Reader {
    ino_t pipe = 0;
    int unread = 0;
    Instant idle_since{};
    Duration grace{};
  };

  void look();

  Scheduler& scheduler_;
  ino_t own_input_;
  std::function<void(Pid)> due_;
  int signal_ = SIGTERM;
  Duration with_handler_{};
  Duration without_handler_{};
  std::map<Pid, Reader> readers_;
  Timer next_look_;
};

}  // namespace pillion::os
