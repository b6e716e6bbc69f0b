#pragma once

#include <span>
#include <vector>

#include "supervise/lifecycle.hpp"

namespace pillion::supervise {

/// What a Unit's owner allows, whatever its intent.
enum class Gate {
  held,    ///< No run begins yet. An order to run waits.
  open,    ///< It follows its intent.
  frozen,  ///< Nothing starts or restarts, and an order to run is dropped.
  closed,  ///< As frozen, and its run is stopped.
};

/// All that is to be, and all that is, for one Unit.
struct Situation {
  const config::Process& spec;  ///< As configured last.
  const Intent& intent;
  const Run& run;
  std::span<const ReplicaState* const> replicas;
  Gate gate = Gate::open;
  bool is_per_id = false;       ///< Its replicas are wanted one by one, each for one child.
  unsigned copies = 1;          ///< How many are wanted otherwise.
  bool restarts_whole = false;  ///< No old child may live beside a new one.
  bool is_blocked = false;      ///< By the processes in `after`.
  bool is_saving = false;       ///< Its checkpoint is on its way to the disk.
  bool drains = false;          ///< Pinboard has to be told before its children are stopped.
  Instant drain_until{};
  Instant now{};

  bool is_shut() const { return gate == Gate::frozen || gate == Gate::closed; }
  bool is_restarting() const { return run.generation != intent.generation; }
};

struct Action {
  enum class Kind {
    // For the order.
    begin_run,
    join_run,    ///< The run under way answers the order to run.
    drop_start,  ///< No run will answer it.
    mark_stopped,
    // For the run: it enters that stage, or ends as `replica` did.
    serve,
    drain,
    clear,
    end_run,
    end_restart,
    add_copy,  ///< Of the number `copy`.
    // For `replica`.
    spawn,
    back_off,
    stop,
    release,  ///< Its one child has ended, so it is wanted no more.
    remove,   ///< There are more copies than are wanted.
    finish,   ///< No child follows the one that has ended.
    // For `replica`, in a restart.
    stop_first,
    start_first,
    begin_trial,   ///< The old child is gone.
    accept,        ///< The new child has passed its trial.
    halt_restart,  ///< It has not.
  };
  Kind kind;
  const ReplicaState* replica = nullptr;
  unsigned copy = 0;
};

struct Plan {
  std::vector<Action> actions{};
  std::optional<Instant> again_at{};

  void again_by(Instant when) { again_at = std::min(when, again_at.value_or(when)); }
};

/// Decides what brings a Unit one step nearer to its intent. It is pure. The caller carries out the actions
/// and asks again until there are none, and then after any change or at `again_at`.
Plan reconcile(const Situation& is);

/// Whether the run under way will end with its present children.
bool is_ending(const Situation& is);

/// Whether the restart policy asks for another child after this replica's, its limits apart.
bool policy_restarts(const config::Process& spec, const ReplicaState& replica);

bool has_used_start_retries(const config::Process& spec, const ReplicaState& replica);

}  // namespace pillion::supervise
