#pragma once

#include <limits>

#include "logs/lines.hpp"
#include "sandbox/model/core.hpp"
#include "simulation/core/orders.hpp"
#include "simulation/core/verdict.hpp"

namespace pillion::test {

/// Every line that the children of one process printed, with the executions that it may be stored under and
/// whether Core must get it. Later executions have higher runIds.
class Ledger {
 public:
  Ledger(const Scheduler& clock, Verdict& verdict, std::string name)
      : clock_(clock), verdict_(verdict), name_(std::move(name)) {}

  /// Gives the text of a new line, which will have this number in the store.
  std::string print(logs::LineNumber number);
  std::size_t size() const { return lines_.size(); }

  // Which execution.
  /// Later lines are owed to this execution, or to one whose start is heard before they are stored.
  void bind(RunId run);
  /// Later lines may have no execution. With `is_new_job`, they have none that an earlier child had.
  void unbind(bool is_new_job);
  /// A later binding may not have been saved.
  void may_resume(RunId run) { last_bound_ = std::min(last_bound_, run); }
  /// Nothing is known of where later lines go.
  void forget_runs();
  bool is_bound() const { return is_bound_; }
  /// A job has become an endless process, which may take over the last execution.
  void loosen();
  /// No later start can take the lines so far.
  void close();
  /// The lines from this one on are all owed to this execution. With `alone`, no earlier line is.
  void assign(std::size_t first, RunId run, bool alone);
  void heard_of(RunId run);
  RunId newest_heard() const { return newest_heard_; }

  // Where the lines are.
  /// The lines printed before now are with the Pillion that talks to Core.
  void passed_on();
  void beat_sent();
  /// The client has heard that Core has the latest beat.
  void confirmed();
  /// Pillion was killed, and its journal ends here.
  void lose_from(logs::LineNumber end);
  void lose_unpassed();
  /// Those that Core has not got are gone, but for the ones that a living shim has.
  void lose_unsent(bool shim_lives);
  void child_keeper_ended() { first_of_life_ = lines_.size(); }
  /// For the lines printed since then, and those that had no execution yet.
  void waive(std::string_view reason, Instant since);
  /// The sidecar has put a line of its own among those of a shim that lives on. Until they are released, the
  /// next sidecar would give the earlier ones other numbers.
  void renumbered() { renumbered_ = lines_.size() + 1; }
  void waive_renumbered(std::string_view reason);

  /// An entry has reached Core from the client with this number.
  void arrived(const sandbox::Beat::Log& entry, unsigned client);
  /// Gives the first promise that Core's lines do not keep, as yet.
  std::string audit(const sandbox::CoreProcess& process, bool counts_waivers);

 private:
  static constexpr RunId any_run = std::numeric_limits<RunId>::max();

  struct Line {
    logs::LineNumber number;
    Instant printed;
    bool is_owed;
    std::optional<Instant> closed;  ///< Since then, no start that is heard can take it.
    RunId lowest;
    RunId highest = any_run;
    bool is_waived = false;
  };
  struct Arrival {
    std::string message;
    unsigned client;
    bool is_confirmed = false;
  };

  bool is_waived(std::string_view message) const;
  std::size_t owed_between(std::size_t first, std::size_t end) const;
  std::string audit_gaps(const sandbox::Execution& execution, bool counts_waivers);

  const Scheduler& clock_;
  Verdict& verdict_;
  std::string name_;
  std::vector<Line> lines_;
  std::map<std::pair<RunId, std::int64_t>, Arrival> arrivals_;
  std::vector<Arrival*> unconfirmed_;  ///< Those of the latest beat.

  bool is_bound_ = false;
  RunId lowest_ = 0;
  RunId last_bound_ = 0;
  RunId newest_heard_ = 0;
  RunId newest_waived_ = 0;  ///< The sequences of executions up to this one may be used again.

  std::size_t first_of_life_ = 0;  ///< Of the Pillion that has the child.
  // Each is the index after the last line that has come so far.
  std::size_t passed_on_ = 0;
  std::size_t arrived_ = 0;
  std::size_t in_beat_ = 0;
  std::size_t confirmed_ = 0;
  std::size_t released_ = 0;  ///< The shim knows that Core has those below.
  std::size_t renumbered_ = 0;
  Instant passed_at_{};
};

}  // namespace pillion::test
