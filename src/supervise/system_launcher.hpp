#pragma once

#include <functional>
#include <map>

#include "base/latest.hpp"
#include "os/inheritance.hpp"
#include "os/keyboard.hpp"
#include "os/loop.hpp"
#include "os/notify.hpp"
#include "os/reaper.hpp"
#include "os/tree.hpp"
#include "supervise/launcher.hpp"
#include "supervise/timed_call.hpp"

namespace pillion::supervise {

/// Launches real programs. It outlives its children (system_child.cpp) and calls (calls.cpp).
class SystemLauncher final : public Launcher {
 public:
  struct Options {
    config::Environment environment{};
    os::Inheritance inherited{};
    std::string ca_file{};
    /// One command is wrapped. Its child has Pillion's stdin, other descriptors and terminal, Pillion
    /// stops when job control stops it, and every orphan is its own. Further copies have none of that.
    bool transparent = false;
    bool raw_console = false;
  };

  /// What systemd meant for the unit's main process, and so for a wrapped command but not for its hooks.
  struct Handover {
    config::Environment variables{};
    std::vector<std::string> pid_variables{};  ///< Each is set to the child's pid.
    os::NotifyListener::Receiver notifications{};
  };

  SystemLauncher(os::Loop& loop, os::Reaper& reaper, Options options);

  Result<std::unique_ptr<Child>> launch(const config::Process& spec, const Instance& instance,
                                        logs::Output& output, Child::Events events) override;
  std::unique_ptr<Call> call(const config::Action& action, const config::Process& spec,
                             const Instance& instance, Duration timeout,
                             std::function<void(Result<>)> done) override;
  bool has_room_for_a_program() override;
  Result<FreePort> free_port() override;

  bool transparent() const { return options_.transparent; }
  void hand_over(Handover handover) { handover_ = std::move(handover); }

  /// Before an exit that a child may outlive.
  void release_terminal() { keyboard_.reset(); }

 private:
  class SystemChild;

  Result<os::SpawnPlan> plan_for(const config::Command& command, const config::Process& spec,
                                 const Instance& instance);
  Result<os::User> user_named(const std::string& name);
  std::unique_ptr<Call> call_once(const config::Action& action, const config::Process& spec,
                                  const Instance& instance, const CallTerms& terms);

  os::Loop& loop_;
  os::Reaper& reaper_;
  Options options_;
  Handover handover_;
  bool shares_terminal_;
  std::unique_ptr<os::Keyboard> keyboard_;  ///< While an interactive child lives.
  std::string cgroup_;
  Fd null_;
  std::map<std::string, Latest<Result<os::User>>> users_;
};

}  // namespace pillion::supervise
