#pragma once

#include "os/tree.hpp"
#include "supervise/timed_call.hpp"

namespace pillion::supervise {

/// A probe or hook that is a program.
std::unique_ptr<Call> call_command(const CallTerms& terms, os::Reaper& reaper, Result<os::SpawnPlan> plan);

}  // namespace pillion::supervise
