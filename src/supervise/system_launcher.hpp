#pragma once

#include <deque>
#include <functional>
#include <set>

#include "os/inheritance.hpp"
#include "os/loop.hpp"
#include "os/reaper.hpp"
#include "os/tree.hpp"
#include "supervise/launcher.hpp"

namespace pillion::supervise {

/// Launches real programs. It outlives its children and calls.
class SystemLauncher final : public Launcher {
 public:
  struct Options {
    config::Environment environment{};
    os::Inheritance inherited{};
    std::string ca_file{};
    /// One command is wrapped. Its child has Pillion's stdin, other descriptors and terminal, Pillion
    /// stops when job control stops it, and every orphan is its own.
    bool transparent = false;
  };

  SystemLauncher(os::Loop& loop, os::Reaper& reaper, Options options);

  Result<std::unique_ptr<Child>> launch(const config::Process& spec, const Instance& instance,
                                        logs::Output& output, Child::Events events) override;
  std::unique_ptr<Call> call(const config::Action& action, const config::Process& spec,
                             const Instance& instance, Duration timeout,
                             std::function<void(Result<>)> done) override;
  Result<std::uint16_t> free_port() override;

  /// A child in Pillion's process group gets a terminal's signals without Pillion's help.
  bool shares_terminal() const { return shares_terminal_; }

 private:
  Result<os::SpawnPlan> plan_for(const config::Command& command, const config::Process& spec,
                                 const Instance& instance);
  int null_device();

  os::Loop& loop_;
  os::Reaper& reaper_;
  Options options_;
  bool shares_terminal_;
  std::string cgroup_;
  Fd null_;
  std::deque<std::uint16_t> recent_ports_;
};

}  // namespace pillion::supervise
