#pragma once

#include <string>
#include <vector>

#include "core/outbox.hpp"
#include "core/run_id_request.hpp"

namespace pillion::core {

/// Binds the runs of one process to Core's runIds, so that each line and each outcome goes to the execution
/// that it belongs to.
///
/// Core puts whatever state it is told on its latest execution, and only an operator's start opens another.
/// A start from Core brings its runId. With operator credentials any other run is *owed*: it waits in a
/// queue, and until Core has opened an execution for it, Core goes on hearing how the one before ended.
class RunBinder {
 public:
  /// Past this, the oldest are dropped.
  static constexpr std::size_t most_owed = 256;

  struct OwedRun {
    logs::LineNumber first = 0;
    std::optional<logs::LineNumber> end{};  ///< Once it is over.
    bool failed = false;
    bool operator==(const OwedRun&) const = default;
  };
  /// What must survive a restart, beside the outbox's spans.
  struct Saved {
    std::uint64_t run = 0;  ///< The number of the latest run that has been dealt with.
    std::vector<OwedRun> owed{};
    std::uint64_t dropped = 0;
    std::optional<supervise::State> outcome{};  ///< Of Core's latest execution, if that is known to be over.
    bool may_have_asked = false;
    /// Where the lines ended when Pillion shut down. Any beyond were stored by a Pillion without Core.
    std::optional<logs::LineNumber> parted_at{};
    std::string imported{};  ///< The name of the latest run that was imported.
    bool operator==(const Saved&) const = default;
  };
  /// What a reply says, and the beat before it.
  struct Reply {
    const Command& command;
    std::optional<Snapshot> sent;  ///< None if the beat left the process out.
    bool is_first;
    bool is_unused;     ///< It names a runId, under which no run has begun.
    bool lost_history;  ///< Core was reset or restored.
    /// A start is to be taken for a request of an earlier Pillion's, which nothing that is saved rules out.
    bool is_unaccounted;
  };
  /// What the runId of a start has been used for.
  enum class Use {
    nothing,
    owed_run,            ///< Pillion asked for it, so nothing is to be spawned.
    owed_run_then_start  ///< An operator did. The run that they want takes its turn in the queue.
  };

  RunBinder(supervise::Process& process, Outbox& outbox, Saved saved, bool can_request);

  /// Call after each change of the process. With `has_start`, a run that begins has its runId already.
  void follow(bool has_start);

  /// Call before the process is ordered to run for this command.
  void prepare_start(const Command& command);
  /// The oldest owed run, or with none the later lines, go under this runId.
  void bind(RunId run);

  Use hear(const Reply& reply, Instant now);
  /// Call once the reply's command has been handled.
  void take_over_execution(const Command& command);

  /// Between these two, the lines that are added are those of a run that took place elsewhere. The process
  /// must be over, and stay so.
  void begin_import();
  void end_import(std::string name, bool failed);

  /// For the last beat.
  void part() { saved_.parted_at = process_.lines().end(); }

  /// Nothing while any state would overwrite an outcome that only Core knows.
  std::optional<supervise::State> state_to_report() const;
  /// An outcome that an earlier Pillion saved is not reported until this says whether Core's latest execution
  /// is still the one that it belongs to.
  void check_recalled_outcome(bool is_same_execution);
  void learn_outcome(supervise::State in_core);

  RunIdRequest& request() { return request_; }
  const RunIdRequest& request() const { return request_; }
  /// A run is under way, or about to be.
  bool is_live() const;
  bool has_seen_latest_run() const { return process_.status().run.number == saved_.run; }
  const Saved& saved() const { return saved_; }

 private:
  void take_up_after_restart();
  void begin_run(bool has_start);
  void owe(const OwedRun& run);
  void explain_if_empty(logs::LineNumber first);
  void lose_history(const Command& command);
  void note_changes();

  supervise::Process& process_;
  Outbox& outbox_;
  bool can_request_;
  Saved saved_;
  RunIdRequest request_;
  bool has_told_core_;  ///< Core's latest execution follows this process's state, while nothing is owed.
  bool last_pillion_may_have_asked_;
  bool is_outcome_recalled_ = false;
  bool was_cut_short_ = false;  ///< The latest owed run was, so a line from before the next run is its own.
  bool has_imported_ = false;   ///< So the latest run is no longer that of the process.
  std::optional<logs::LineNumber> importing_from_;
  std::optional<logs::LineNumber> explained_;

  std::optional<std::uint64_t> start_serial_;  ///< Of the order for the latest start that kept its runId.
  std::optional<Token> latest_token_;
  std::optional<RunId> inherited_;  ///< Core may hold lines of it that we no longer know of.
};

}  // namespace pillion::core
