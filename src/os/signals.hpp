#pragma once

#include <functional>
#include <string>

#include "os/loop.hpp"
#include "os/pid.hpp"

namespace pillion::os {

/// "SIGTERM".
std::string signal_name(int number);

/// "exited with status 3", "killed by SIGKILL".
std::string describe(ExitStatus exit);

/// TSTP, TTIN or TTOU.
bool is_job_control(int number);

/// ABRT, SEGV and the others by which a program crashes.
bool is_crash(int number);

/// This process was started with HUP ignored.
bool under_nohup();

struct ReceivedSignal {
  int number;
  /// The kernel sent it, as a terminal's keys do: to the whole foreground process group.
  bool from_terminal;
  Pid sender;  ///< 0 for the kernel, and for a process outside this PID namespace.
};

/// Turns every signal into an event, whatever state the signals were inherited in. Make it before any
/// thread starts. HUP and PIPE stay ignored for children if they were, as under nohup and systemd.
class SignalWatch {
 public:
  /// ABRT, SEGV and the like are events only `with_crashes`, and only when another process sends them.
  SignalWatch(Loop& loop, bool with_crashes, std::function<void(ReceivedSignal)> on_signal);

 private:
  void read_signals();

  std::function<void(ReceivedSignal)> on_signal_;
  Watch watch_;
};

/// Lets a signal have its default effect on this process: death, or a stop until it is continued.
/// It has none on PID 1.
void raise_with_default_action(int number);

/// Ends this process as the signal ended its child, but leaves no core beside the child's.
[[noreturn]] void die_of(int number);

}  // namespace pillion::os
