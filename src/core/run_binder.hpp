#pragma once

#include "core/outbox.hpp"
#include "core/run_id_request.hpp"

namespace pillion::core {

/// Binds the runs of one process to Core's runIds, so that each line and each outcome goes to the execution
/// that it belongs to. A start from Core brings its runId. For any other run one is requested, if there are
/// operator credentials.
class RunBinder {
 public:
  /// What must survive a restart, beside the outbox's spans.
  struct Saved {
    std::uint64_t run = 0;   ///< The number of the latest run that has been dealt with.
    bool awaits_id = false;  ///< That run is still to be opened in Core.
    bool may_have_asked = false;
    /// Where the lines ended when Pillion shut down. Any beyond were stored by a Pillion without Core.
    std::optional<logs::LineNumber> parted_at{};
    bool operator==(const Saved&) const = default;
  };
  /// What a reply says, and the beat before it.
  struct Reply {
    const Command& command;
    Snapshot sent;
    bool is_first;
    bool is_unused;     ///< It names a runId, under which no run has begun.
    bool lost_history;  ///< Core was reset or restored.
    /// With nothing saved, a start that is as old as this Pillion may be one that the last asked for.
    bool is_unaccounted;
  };

  RunBinder(supervise::Process& process, Outbox& outbox, const Saved& saved, bool can_request);

  /// Call after each change of the process. With `has_start`, a run that begins has its runId already.
  void follow(bool has_start);

  /// Call before the process is ordered to run for this command.
  void prepare_start(const Command& command);
  /// Later lines go under this runId.
  void bind(RunId run);

  /// True if the reply's runId only names the latest run, and its start is not to spawn.
  bool hear(const Reply& reply, Instant now);
  /// Call once the reply's command has been handled.
  void take_over_execution(const Command& command);

  /// For the last beat.
  void part() { parted_at_ = process_.lines().end(); }

  /// What Core is to hear: until a run has its runId, how the previous one ended.
  supervise::State state_to_report() const;
  /// The first beat would overwrite how the previous execution ended, and only Core knows that.
  bool needs_previous_outcome() const { return request_.withholds() && !knows_previous_outcome_; }
  void learn_previous_outcome(supervise::State in_core);

  RunIdRequest& request() { return request_; }
  const RunIdRequest& request() const { return request_; }
  /// A run is under way, or about to be.
  bool is_live() const;
  bool has_seen_latest_run() const { return process_.status().run.number == run_; }
  Saved saved() const;

 private:
  void take_up_after_restart(const Saved& saved);
  void request_run_id(bool withhold);

  supervise::Process& process_;
  Outbox& outbox_;
  bool can_request_;
  RunIdRequest request_;
  std::uint64_t run_;
  bool last_pillion_may_have_asked_;
  std::optional<logs::LineNumber> parted_at_;

  supervise::State previous_outcome_;  ///< Of the last run that Core knows of.
  bool knows_previous_outcome_;
  Token latest_token_{};
  std::optional<RunId> inherited_;  ///< Core may hold lines of it that we no longer know of.
};

}  // namespace pillion::core
