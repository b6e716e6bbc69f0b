#pragma once

#include <memory>
#include <string_view>

#include "base/fd.hpp"
#include "base/result.hpp"
#include "base/time.hpp"
#include "os/exec_steps.hpp"
#include "os/pid.hpp"

namespace pillion::os {

/// Where a program is looked for, in order. A relative path starts from the child's directory.
std::vector<std::string> paths_to_try(const std::string& program,
                                      std::optional<std::string_view> path_variable);

/// For a failure that says nothing about the program. It drops the error's code, unless that `is_shortage`.
std::unexpected<Error> not_the_programs_fault(Error error);

/// A child on the way to its program, which may take for ever to load from a mount that hangs. It has no
/// signal blocked, and is killed if the calling thread ends. It may be using this object's memory, so keep
/// this until it has an `outcome`, which it has at the latest when it is dead.
class Spawn {
 public:
  static Result<std::shared_ptr<Spawn>> begin(SpawnPlan plan);
  explicit Spawn(SpawnPlan plan);
  Spawn(const Spawn&) = delete;
  Spawn& operator=(const Spawn&) = delete;

  Pid pid() const { return pid_; }
  /// The number of its process group, if it has its own.
  Pid group() const { return steps_.group == 0 ? pid_ : Pid{steps_.group}; }

  /// Turns readable when there may be an outcome. It must stay open for as long as that is asked for.
  Fd take_report() { return std::move(owned_report_); }

  /// Whether the exec worked, or nothing yet. It waits for as long as the child is running, but only
  /// for `timeout` once the child is blocked. An error has a code only for a shortage, or if the program is
  /// at fault.
  std::optional<Result<>> outcome(Duration timeout = {});

 private:
  pid_t start();
  pid_t start_in_new_group();
  pid_t start_as_job();
  Error explain(ExecSteps::Failure failure) const;

  SpawnPlan plan_;
  std::vector<std::string> paths_;
  ExecSteps steps_;
  Pid pid_{};
  Fd owned_report_;
  int report_ = -1;
  std::optional<ExecSteps::Failure> failure_;
  alignas(16) std::array<std::byte, 16384> stack_;
};

}  // namespace pillion::os
