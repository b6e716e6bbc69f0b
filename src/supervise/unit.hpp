#pragma once

#include <map>
#include <memory>

#include "supervise/process.hpp"
#include "supervise/reconcile.hpp"
#include "supervise/replica.hpp"

namespace pillion::supervise {

/// One process of this Pillion: its intent, its latest run and its replicas. After every change it does what
/// `reconcile` says, saves the intent, and tells its observers. It outlives any change of its settings.
/// Do not destroy it from inside one of its own calls or notifications.
class Unit final : public Process {
 public:
  /// It takes up the intent in the checkpoint. Its gate is `held`.
  Unit(Context& context, config::Process spec, logs::Output& output,
       std::shared_ptr<state::Checkpoint> checkpoint = std::make_shared<state::Checkpoint>());

  /// The settings of its children. `reconfigure` changes them once none has older ones.
  const config::Process& spec() const override { return *spec_; }
  const config::Process& latest_spec() const override { return *latest_spec_; }
  const Status& status() const override { return published_; }
  std::vector<const ReplicaStatus*> copies() const override;
  std::map<os::Pid, std::vector<os::Pid>> trees() override;
  const ScheduleStatus* schedule() const override { return schedule_.get(); }
  logs::Lines& lines() override { return output_.lines(); }
  state::Checkpoint& checkpoint() override { return *checkpoint_; }
  Result<> may_start() const override;
  void order(Want want, Origin by) override;
  void restart(std::string_view reason, unsigned copy) override;
  void signal(int number, unsigned copy) override;
  void set_stopped(unsigned copy, bool is_stopped) override;
  void scale(unsigned count) override;
  void drained(Proxy proxy, std::uint64_t serial) override;

  // For its owner.
  void reconfigure(config::Process spec);
  /// As `restart`, for the children whose settings are not the latest.
  void restart_stale();
  /// A restart has halted, and left some children with older settings.
  bool has_spared_copies() const;
  void exit_by(std::optional<Instant> deadline);
  Gate gate() const { return gate_; }
  void set_gate(Gate gate);
  /// While `blocker` is not empty a new run waits, with it as its detail. A run under way is not touched.
  void wait_for(std::string blocker);
  /// SIGKILL for every tree, now. A run that was not stopping goes on with new children.
  void kill(std::string_view reason);
  /// Takes up what an earlier Pillion saved.
  void recall(const SavedIntent& saved);
  /// Adds a line if the last Pillion died during a run. Call it once every Reader has taken up its place, and
  /// before the gate opens.
  void tell_of_unclean_end();
  /// Saves the intent as a clean exit leaves it.
  void save_for_exit();
  /// Deletes the saved intent.
  void forget() { checkpoint_->save(SavedIntent::section, ""); }

  // For its guards.

  void show_schedule(const std::optional<ScheduleStatus>& schedule);
  /// Adds a line that tells of trouble.
  void warn(const std::string& text);
  /// Of its latest run, if it has `on_failure`.
  std::string last_lines() const { return output_.last_lines ? output_.last_lines->text() : ""; }
  /// The child is above its `max_memory`. A server's is replaced; a job's, or an id's, is stopped as failed.
  void outgrew(const std::string& key, const std::string& size);

  // For its Host.
  std::span<const ReplicaState* const> replicas() const { return states_; }
  /// One that is not known is neither wanted nor has a child.
  const ReplicaState& replica(const std::string& key) const;
  /// "web.2", or "web" while there is one.
  std::string name_of_copy(unsigned copy) const;
  /// Replaces the child of one copy now, whatever else is being restarted.
  void replace(const std::string& key, std::string_view reason);
  void kill(const std::string& key, std::string_view reason);

  // For `per-id`. A replica is wanted for one child: when that has ended, it is no longer.
  /// False if there can be no child now, as during the back-off from this key's failures.
  bool want(const std::string& key, const Instance& instance);
  void unwant(const std::string& key);
  /// Forgets those that are over, but for the latest that have failed. Not from inside a notification.
  void prune_replicas();
  Observers replicas_changed;

 private:
  // unit.cpp: what it is told, and what it tells.
  void settle();
  /// False if nothing was left to do.
  bool take_step();
  void update_status();
  void publish();
  void save();
  Situation situation();
  Replica& replica_for(const std::string& key, const Instance& instance);
  void on_replica_changed(const ReplicaState& replica);

  // unit_actions.cpp: what `reconcile` has it do.
  void carry_out(const Action& action);
  void begin_run();
  void serve();
  void drain();
  void clear();
  void spawn(Replica& replica);
  void stop(Replica& replica);
  void end_run(const ReplicaState* last);
  void show_end(const ReplicaState& last);
  void enter(Run::Stage stage, Phase phase);
  void for_each_replica(const Replica::Decision& decision);

  // unit_copies.cpp: its copies, and restarts.
  void update_count();
  void show_copies();
  std::string label_of(unsigned copy) const;
  /// That one of its two which has no child.
  Replica& free_replica(unsigned copy);
  void begin_restart(std::string_view reason, const std::function<bool(const ReplicaState&)>& is_chosen);
  void stop_first(Replica& replica);
  void accept(Replica& replica);
  void halt_restart(Replica& replica);
  void end_restart();
  void finish(Replica& replica);

  // unit_guards.cpp: what its guards need.
  void keep_last_lines();

  // unit_ids.cpp: the children of ids.
  void release(Replica& replica);
  bool serves_ids() const;

  Context& context_;
  Lifecycle::Spec spec_;
  Lifecycle::Spec latest_spec_;
  logs::Output& output_;
  std::shared_ptr<state::Checkpoint> checkpoint_;
  Subscription on_saved_;
  SavedIntent saved_;

  Status status_;
  Status published_;
  Gate gate_ = Gate::held;
  std::string blocker_;
  Instant drain_until_{};
  std::map<std::string, Replica> replicas_;
  std::vector<const ReplicaState*> states_;  ///< Of `replicas_`.
  std::optional<unsigned> scaled_to_;
  std::unique_ptr<ScheduleStatus> schedule_;
  /// Children of ids in a row that ended without having been ready.
  struct FailedStarts {
    unsigned count = 0;
    std::size_t last_id = 0;  ///< A hash of it.
    Instant unready_until{};
  };
  FailedStarts failed_starts_;
  Timer again_;

  bool has_news_ = false;  ///< Beyond the difference between the two statuses.
  bool exits_cleanly_ = false;
  bool was_cut_short_ = false;  ///< Its last run under an earlier Pillion was, and no line says so yet.
  bool is_settling_ = false;
  bool must_settle_again_ = false;
};

}  // namespace pillion::supervise
