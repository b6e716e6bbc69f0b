#pragma once

#include <sys/types.h>

namespace pillion::os {

enum class Pid : pid_t {};

/// In a child's environment: says whose orphan a descendant is, and that it descends from a Pillion at all.
inline constexpr const char* marker_variable = "PILLION_TREE";

/// How a process ended.
struct ExitStatus {
  int code = 0;    ///< As a shell reports it: 128 plus the signal, if there was one.
  int signal = 0;  ///< 0 if it exited.

  static ExitStatus killed_by(int number) { return {128 + number, number}; }
};

}  // namespace pillion::os
