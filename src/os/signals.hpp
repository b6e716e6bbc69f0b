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

/// This process was started with HUP ignored.
bool under_nohup();

struct ReceivedSignal {
  int number;
  /// The kernel sent it, as a terminal's keys do: to the whole foreground process group.
  bool from_terminal;
};

/// Turns every signal into an event, whatever state the signals were inherited in. Make it before any
/// thread starts. HUP stays ignored for children if it was, as under nohup.
class SignalWatch {
 public:
  SignalWatch(Loop& loop, std::function<void(ReceivedSignal)> on_signal);

 private:
  void read_signals();

  std::function<void(ReceivedSignal)> on_signal_;
  Watch watch_;
};

/// Lets a signal have its default effect on this process: death, or a stop until it is continued.
/// It has none on PID 1.
void suffer_signal(int number);

}  // namespace pillion::os
