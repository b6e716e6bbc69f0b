#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/observers.hpp"
#include "base/result.hpp"
#include "state/checkpoint.hpp"
#include "supervise/status.hpp"

namespace pillion::supervise {

/// A process as Core, Pinboard and the control socket see it: a Unit here, or one at a shim.
/// Call from the loop's thread.
class Process {
 public:
  virtual ~Process() = default;

  virtual const config::Process& spec() const = 0;
  /// A reload has set these, and its next child has them.
  virtual const config::Process& latest_spec() const { return spec(); }
  virtual const Status& status() const = 0;
  virtual logs::Lines& lines() = 0;
  virtual state::Checkpoint& checkpoint() = 0;

  /// Fails, with the reason, if an order to run would come to nothing.
  virtual Result<> may_start() const = 0;

  /// Writes the intent, with the next serial; `status` shows it on return, and a stop as `stopping`.
  /// Order a run only if `may_start`. It is answered when `Run::serial` reaches that serial: at once by a
  /// run that goes on, or else by a new one. If it is dropped, as by a shutdown, `awaits_start` ends.
  virtual void order(Want want, Origin by) = 0;

  /// Its shim has stopped answering, so `status` may not be true and an order has to wait.
  virtual bool is_out_of_reach() const { return false; }

  /// Replaces the children gracefully, within the same run. Does nothing unless the state is `running`.
  virtual void restart(std::string_view reason) = 0;

  virtual void signal(int number) = 0;

  /// Ends the `draining` phase: no request is left. It also ends by itself, after the drain timeout.
  virtual void drained() = 0;

  /// `status` or `spec` changed. What an observer orders is carried out after the others have heard.
  Observers changed;
};

/// The processes of one Pillion: a Table of its own, or those of the shims that are linked to it.
class Workload {
 public:
  virtual ~Workload() = default;

  /// A reload may remove a process, so keep its name, not its address.
  virtual std::vector<Process*> processes() const = 0;
  virtual Process* find(std::string_view name) const = 0;
  /// A reload has removed it, and it is still stopping.
  virtual bool is_being_removed(std::string_view /*name*/) const { return false; }
  /// A reload has changed it, and its restart waits for what that reload started before it.
  virtual bool awaits_restart(std::string_view /*name*/) const { return false; }

  /// A shutdown has begun: from now on nothing starts or restarts.
  virtual void freeze() = 0;
  virtual bool is_frozen() const = 0;
  /// `done` is called once nothing is left to wait for, perhaps before this returns.
  virtual void stop_all(std::function<void()> done) = 0;
  /// Cuts `stop_all` short.
  virtual void kill_all(std::string_view reason) = 0;

  /// A process changed, came or went, or all were frozen.
  Observers changed;
};

}  // namespace pillion::supervise
