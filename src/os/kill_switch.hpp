#pragma once

#include <utility>

#include "os/channel.hpp"
#include "os/pid.hpp"

namespace pillion::os {

/// Has the kernel send SIGKILL to a process group when Pillion ends, however it ends. Unlike the
/// parent-death signal, it reaches the whole group, and members that have changed their user.
///
/// It is a pipe whose two ends Pillion keeps, each set to signal the group when the other closes.
class KillSwitch {
 public:
  static Result<KillSwitch> open();

  KillSwitch(KillSwitch&&) = default;
  KillSwitch& operator=(KillSwitch&&) = delete;
  /// Kills nothing.
  ~KillSwitch() { aim(0); }

  /// The group need not exist yet, as long as the process that may come to lead it does.
  void aim_at_group(Pid group) const { aim(-std::to_underlying(group)); }
  void aim_at_process(Pid process) const { aim(std::to_underlying(process)); }

  /// False once its process or group has ended, and so the number may be another's.
  bool has_target() const;

 private:
  explicit KillSwitch(Channel pipe) : pipe_(std::move(pipe)) {}

  void aim(pid_t target) const;

  Channel pipe_;
};

}  // namespace pillion::os
