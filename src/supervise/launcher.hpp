#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/fd.hpp"
#include "base/result.hpp"
#include "config/config.hpp"
#include "logs/output.hpp"
#include "os/pid.hpp"

namespace pillion::supervise {

/// What makes one child of a process differ from another.
struct Instance {
  config::Environment env{};  ///< On top of the process's own.
  std::string label{};        ///< Goes before each of its lines, if not empty.
  std::uint16_t port = 0;     ///< Its `$PORT`, or 0.
  unsigned copy = 0;          ///< Its `$PILLION_REPLICA`, or 0 for the child of an id.
  /// For a hook: the text on its stdin. An error of such a call ends with the last line that it wrote.
  std::shared_ptr<const std::string> input{};
};

/// A spawned program and its descendants. Destroying it kills what is left and silences its events.
class Child {
 public:
  /// None is called from inside a call on the Child or the Launcher.
  struct Events {
    std::function<void(os::ExitStatus)> exited{};  ///< The program itself ended.
    std::function<void()> gone{};      ///< Later: the whole tree has, and its output is read. May destroy it.
    std::function<void()> notified{};  ///< It sent READY=1.
    std::function<void()> replaced{};  ///< `pid` is now that of a survivor, such as a daemon.
    std::function<void(const Result<>&)> loaded{};  ///< `is_loading` is over. After a failure, it exits.
  };

  virtual ~Child() = default;

  virtual os::Pid pid() const = 0;

  /// Its program is slow to load, as from a mount that hangs.
  virtual bool is_loading() const = 0;

  /// Fails if another program would take a connection to there, or with a code that `is_shortage`.
  virtual Result<> check_port(const HostPort& where) = 0;

  /// Every process that is known to be of its tree.
  virtual std::vector<os::Pid> members() = 0;

  /// Its `Instance::label` has changed, along with the number of copies.
  virtual void relabel(std::string_view label) = 0;

  /// To the program alone.
  virtual void signal(int number) = 0;

  /// Asks the program to end with this signal. Descendants that outlive it get the signal in their turn.
  virtual void terminate(int number) = 0;

  /// SIGKILL for the whole tree.
  virtual void kill() = 0;
};

/// A probe's check or a hook in progress. Destroying it cancels it.
class Call {
 public:
  virtual ~Call() = default;
};

/// A loopback port that nothing listened on, and that no Pillion hands out again while this is kept.
struct FreePort {
  std::uint16_t number = 0;
  Fd lock{};
};

/// Everything that supervision does to the world outside. Tests have a fake one.
class Launcher {
 public:
  virtual ~Launcher() = default;

  /// An error's code is ENOENT when the program was not found, one that `is_shortage` when a later try may
  /// work, and otherwise 0 when the fault is not the program's.
  virtual Result<std::unique_ptr<Child>> launch(const config::Process& spec, const Instance& instance,
                                                logs::Output& output, Child::Events events) = 0;

  /// `done` is called once, later, and may destroy the Call. An error whose code `is_shortage` means that the
  /// call could not be made. `spec` outlives the Call.
  virtual std::unique_ptr<Call> call(const config::Action& action, const config::Process& spec,
                                     const Instance& instance, Duration timeout,
                                     std::function<void(Result<>)> done) = 0;

  /// Whether an ordinary program would get the processes and threads that it needs.
  virtual bool has_room_for_a_program() = 0;

  virtual Result<FreePort> free_port() = 0;
};

}  // namespace pillion::supervise
