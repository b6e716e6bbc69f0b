#pragma once

#include <functional>

#include "app/exit_policy.hpp"
#include "app/shutdown.hpp"
#include "os/signal_witness.hpp"
#include "supervise/table.hpp"

namespace pillion::app {

/// What each signal means to this Pillion, and how it exits.
class Policy {
 public:
  explicit Policy(Shutdown& shutdown) : shutdown_(shutdown) {}
  virtual ~Policy() = default;

  virtual void on_signal(os::ReceivedSignal signal) = 0;
  /// `pillion down`, which is as a SIGTERM that no child gets twice.
  virtual void on_down() = 0;

  /// Once the shutdown is over. Pillion is to die of the signal, if there is one.
  virtual os::ExitStatus outcome() = 0;

 protected:
  /// For a signal that is Pillion's own: most ask for a shutdown, and a second INT forces it.
  void act_on(int signal);
  virtual void request_shutdown(int signal) = 0;
  /// A container's runtime sends the image's STOPSIGNAL in place of TERM, so any of these may be that.
  static bool may_be_stop_signal(os::ReceivedSignal signal);

  Shutdown& shutdown_;
};

/// For `up` and `sidecar`: signals are for Pillion, and it exits 0 unless an essential process ended.
class SupervisorPolicy final : public Policy {
 public:
  explicit SupervisorPolicy(Shutdown& shutdown) : Policy(shutdown) {}
  /// With processes of its own, and a file to `reload` on HUP.
  SupervisorPolicy(Shutdown& shutdown, supervise::Table& table, std::function<void()> reload);

  void on_signal(os::ReceivedSignal signal) override;
  void on_down() override;
  os::ExitStatus outcome() override { return {exit_code_}; }

 private:
  void request_shutdown(int signal) override;

  supervise::Table* table_ = nullptr;
  std::function<void()> reload_;
  bool had_terminal_ = false;
  int exit_code_ = 0;
};

/// For `run` and `shim`: signals are for the command, and Pillion ends as that did.
class WrapperPolicy final : public Policy {
 public:
  struct Options {
    /// Set if Pillion is a unit's main process: it tells which signals systemd sent to the command too.
    os::SignalWitness* witness = nullptr;
    /// Any signal from outside its container asks it to stop, and is the one that the command gets.
    bool is_container = false;
  };

  WrapperPolicy(Shutdown& shutdown, supervise::Table& table, supervise::Context& context, Options options);

  void on_signal(os::ReceivedSignal signal) override;
  void on_down() override { request_shutdown(SIGTERM); }
  os::ExitStatus outcome() override;

 private:
  void request_shutdown(int signal) override;
  bool asks_to_stop(os::ReceivedSignal signal, const supervise::Unit* command) const;
  void pass_on(os::ReceivedSignal signal, supervise::Unit& command, bool sent_to_unit);

  supervise::Table& table_;
  supervise::Context& context_;
  Options options_;
  WrapperExit exit_;
  Timer forget_interrupt_;
};

}  // namespace pillion::app
