#pragma once

#include "base/names.hpp"

namespace pillion::supervise {

/// A bad end that nobody asked for, of a child or of a spawn.
struct Failure {
  enum class Reason { exit, probe, timeout, spawn, memory };

  Reason reason = Reason::exit;
  int exit_status = 0;
  unsigned copy = 0;
  bool gave_up = false;  ///< It is told once more with this, if a limit allows no further child.
};

constexpr auto names_of(Failure::Reason) { return names("exit", "probe", "timeout", "spawn", "memory"); }

}  // namespace pillion::supervise
