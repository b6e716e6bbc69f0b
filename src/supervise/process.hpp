#pragma once

#include <functional>
#include <map>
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
  /// Those that are wanted or have a child, valid until the next change. None for `per-id`.
  virtual std::vector<const ReplicaStatus*> copies() const = 0;
  /// For each child, by its pid: every process that is known to be of its tree. None for a shim's, whose pids
  /// belong to another container.
  virtual std::map<os::Pid, std::vector<os::Pid>> trees() { return {}; }
  /// Null if it has none.
  virtual const ScheduleStatus* schedule() const = 0;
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

  // Where a call takes a copy, 0 stands for all.
  /// Replaces the children one at a time, within the same run, and raises the intent's generation. Does
  /// nothing unless the state is `running`.
  virtual void restart(std::string_view reason, unsigned copy) = 0;
  virtual void signal(int number, unsigned copy) = 0;
  /// Stops one copy, or starts it again, within the same run. An order to run starts them all.
  virtual void set_stopped(unsigned copy, bool is_stopped) = 0;
  /// Takes the place of `replicas`, until that changes. A job that is running keeps its count.
  virtual void scale(unsigned count) = 0;

  /// The proxy has no request left with the `draining` child that has this serial, or with 0, with any.
  /// That phase also ends by itself, after its time.
  virtual void drained(Proxy proxy, std::uint64_t serial) = 0;

  /// `status`, `copies` or `spec` changed. What an observer orders is carried out after the others have
  /// heard.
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

  /// Sets `Status::exit_by`, ahead of `freeze`.
  virtual void exit_by(std::optional<Instant> /*deadline*/) {}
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
