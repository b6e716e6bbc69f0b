#pragma once

#include <sys/types.h>

namespace pillion::os {

enum class Pid : pid_t {};

/// How a process ended.
struct ExitStatus {
  int code = 0;    ///< As a shell reports it: 128 plus the signal, if there was one.
  int signal = 0;  ///< 0 if it exited.

  static ExitStatus killed_by(int number) { return {128 + number, number}; }
};

}  // namespace pillion::os
