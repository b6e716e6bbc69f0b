#pragma once

#include <set>

#include "simulation/core/ledger.hpp"
#include "simulation/core/setup.hpp"
#include "support/fake_launcher.hpp"

namespace pillion::test {

inline bool has_ended(sandbox::State state) {
  return state == sandbox::State::idle || state == sandbox::State::failed;
}

/// The referee of one process. It is told what anybody could see from outside Pillion: the children, the
/// commands and replies, the settings, and when Pillion began, saved and ended.
class Watch {
 public:
  enum class Verb { start, stop, restart };

  /// How long a self-started run may take to get its execution, and must keep from other runs and faults.
  static constexpr Duration few_beats = 20s;

  Watch(Scheduler& clock, const Setup& setup, const sandbox::CoreModel& core, Verdict& verdict,
        std::string name);

  // watch.cpp: Pillion's lives.
  /// A Pillion that is to supervise it begins, or reloads. Null if its settings lack the process.
  void configure(const config::Process* spec);
  void shutting_down();
  /// The Pillion that supervised it is gone. With a state directory, its journal ends at `journal_end`.
  void supervisor_ended(Exit exit, logs::LineNumber journal_end);
  void sidecar_ended();
  /// A new shim that finds no sidecar follows its settings, until one comes.
  void shim_is_alone();
  void link_broke();
  /// The sidecar hears from a shim, and tells a new one of the last order.
  void joined();
  /// Pillion has nothing on its way to the disk, or over the link.
  void saved();
  /// No job can be started now.
  void save_failed();
  /// Pillion ended, and no checkpoint had been written since then.
  void left_unsaved(Instant since);
  /// A fault has happened that may hold up its request for a runId.
  void disturb();

  // watch_children.cpp.
  /// `child` is null if the spawn failed.
  void spawned(std::shared_ptr<const FakeChild> child);
  void child_exited(int exit_code);
  void child_gone();

  // watch_cli.cpp.
  /// Gives the number for `answered`.
  std::uint64_t ordered(Verb verb);
  void answered(std::uint64_t order, bool was_refused);

  // watch_core.cpp.
  void start_pressed(RunId run) { pressed_[run] = is_at_work(); }
  void asks_for_run_id() { asking_ = Asking::under_way; }
  void asked_for_run_id() { asking_ = Asking::over; }
  void opened_by_pillion(RunId run) { opened_.insert(run); }
  /// `run` is the one that the beat names for it.
  void reported(const sandbox::Beat::Process& report, std::optional<RunId> run);
  /// True if the client only leaves it out, and so still hears what Core says of it.
  bool unreported();
  /// What Core says in a reply that reaches the client.
  struct Reply {
    sandbox::State desired;
    std::int64_t token;
    std::optional<RunId> run;
    bool is_outdated = false;  ///< Core has lost its history since.
  };
  void heard(const Reply& reply);
  void core_lost_history();

  /// Gives the first promise that does not hold yet, of those that must once nothing is amiss.
  /// With `is_blocked`, a process in its `after` may be keeping it from starting.
  std::string audit(bool is_blocked, bool counts_waivers);

  const std::string& name() const { return name_; }
  const std::optional<config::Process>& spec() const { return spec_; }
  /// It has a child that has neither ended nor been asked to.
  bool is_at_work() const { return child_ && child_->running && child_->signals.empty(); }

  Ledger ledger;

 private:
  /// A command of Core's that the client has heard and not acked.
  struct Command {
    bool is_start = false;
    std::optional<RunId> run{};
    std::uint64_t order = 0;  ///< Its first hearing. None for a command that is no order.
    bool is_handled = false;
    bool is_cut_short = false;  ///< Pillion ended meanwhile.
    bool is_ignored = false;    ///< It is a stop in the very first reply.
    bool has_spawned = false;
    bool has_tried = false;  ///< A spawn has failed since, or the save before a job's.
    bool is_on_link = false;
    bool may_not_stand = false;    ///< As when it is forgotten along with a removed process.
    bool names_child = true;       ///< No other run has begun since.
    std::string_view excuse = {};  ///< The waiver by which it may be acked and ignored.
  };
  /// A self-started run that is to get an execution of its own.
  struct Unnamed {
    std::size_t first_line;
    std::size_t executions;
    Instant began;
    bool follows_others;  ///< Earlier runs may be waiting for their executions too.
    std::optional<int> exit_code{};
  };
  /// Pillion's request for a runId. It is in doubt until a beat that was sent after its end is answered.
  enum class Asking { no, under_way, over, looking };

  void take_up(const config::Process& spec, Exit last_exit);
  void shim_heard();
  void change(const config::Process& spec);
  void may_have_waited(bool is_sure);
  void forget();
  void may_forget();
  void keep_only_the_disk();
  void client_ended();

  bool attribute_spawn(bool has_child);
  bool check_cause();
  void use_orders();
  void began_unnamed();
  void expect_execution(bool follows_others);
  void check_execution();

  void restart_ordered();

  std::uint64_t add_order(const Reply& reply);
  Command& note_command(const Reply& reply, std::uint64_t order);
  std::string_view excuse_for(const Reply& reply) const;
  void acked(const Command& command, sandbox::State state);
  void bind_child(const Command& command);
  void start_acked(const Command& command, sandbox::State state);
  void excuse(const Command& command);
  void count_excuses();
  void overrule_starts();

  bool is_job() const { return spec_ && spec_->is_job(); }
  /// After a reload, the child may still be of the other type.
  bool has_jobs_child() const { return child_ ? child_->spec.is_job() : is_job(); }
  bool is_pod() const { return setup_.layout == Layout::pod; }
  bool may_wait() const { return spec_ && !spec_->after.empty(); }
  void require(bool holds, std::string_view promise) { verdict_.require(holds, promise, name_); }
  const sandbox::CoreProcess* in_core() const { return core_.find(worker_name, name_); }

  Scheduler& clock_;
  const Setup& setup_;
  const sandbox::CoreModel& core_;
  Verdict& verdict_;
  std::string name_;

  std::optional<config::Process> spec_;
  std::optional<Exit> last_exit_ = Exit::clean;  ///< None while a Pillion supervises it.
  std::optional<Exit> last_shims_exit_;          ///< Until the new shim has taken up what that one left.
  bool is_shutting_down_ = false;
  bool is_end_owed_ = false;  ///< Were it removed, Core would have to hear of its end.

  bool shim_knows_ = false;     ///< The link has been quiet since this shim began and since any break.
  bool sidecar_knows_ = false;  ///< It has been quiet since this sidecar began.
  bool is_cut_off_ = false;     ///< It broke between two that live, and has not been quiet since.
  bool has_joined_ = false;     ///< This sidecar has heard from a shim of it.
  bool is_restart_on_link_ = false;
  bool is_shim_new_ = false;  ///< It has yet to be welcomed.

  Orders orders_;
  std::shared_ptr<const FakeChild> child_;
  bool run_may_go_on_ = false;     ///< With another child, and no new order.
  bool has_changed_type_ = false;  ///< Since the last spawn.
  std::set<RunId> executed_;
  std::set<RunId> forgotten_;  ///< Executed, but there was nowhere to remember that.

  std::map<std::int64_t, Command> commands_;  ///< By token.
  std::int64_t sent_ack_ = 0;                 ///< In the latest beat.
  std::int64_t saved_ack_ = 0;                ///< What the next client will know of.
  std::int64_t highest_ack_ = 0;
  bool is_first_reply_ = true;
  bool is_let_go_ = false;     ///< It was removed, and the beats no longer name it.
  bool was_put_back_ = false;  ///< So the client may or may not have let go of it.
  bool ran_before_reply_ = false;
  bool has_waited_ = false;         ///< Since the last reply, a run may have begun to wait for its `after`.
  bool is_unnamed_ = false;         ///< A run has begun by itself since the last start was acked.
  bool may_have_asked_ = false;     ///< An earlier Pillion ended before a self-started run had its runId.
  bool tokens_are_unsure_ = false;  ///< Core has lost its history, and the client may not know yet.
  std::set<RunId> opened_;          ///< At the request of Pillion.
  std::map<RunId, bool> pressed_;   ///< The operator's starts, and whether a child has been at work since.

  /// A run has begun by itself, and no beat has named a later runId than this since: runs may be waiting.
  std::optional<RunId> owes_since_;
  std::set<RunId> lent_;  ///< Starts whose runId may have gone to such a run.
  std::optional<RunId> sent_run_;

  Asking asking_ = Asking::no;

  std::optional<Instant> disturbed_;
  std::optional<Unnamed> unnamed_;
  Timer execution_due_;
};

}  // namespace pillion::test
