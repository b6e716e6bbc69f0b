#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"
#include "config/config.hpp"
#include "logs/lines.hpp"
#include "os/pid.hpp"
#include "supervise/intent.hpp"

namespace pillion::supervise {

/// The four states that Core knows.
enum class State { idle, running, stopping, failed };
constexpr auto names_of(State) { return names("idle", "running", "stopping", "failed"); }

inline bool is_over(State state) { return state == State::idle || state == State::failed; }

/// What a process or a replica is doing, in more detail than a State.
enum class Phase {
  idle,
  failed,
  waiting,      ///< To be spawned: for the processes in `after`, or for the means.
  alive,        ///< It has a child, ready or not.
  backoff,      ///< Between two children.
  draining,     ///< The child lives on while the requests that it has finish.
  terminating,  ///< The child's tree is on its way out.
};
constexpr auto names_of(Phase) {
  return names("idle", "failed", "waiting", "alive", "backoff", "draining", "terminating");
}

/// A run lasts from a start until idle or failed, through all its restarts.
struct Run {
  enum class Stage {
    over,
    waiting,   ///< For the processes in `after`.
    serving,   ///< Each replica that is wanted is kept going.
    draining,  ///< The run, or every child of an id, is to end once Pinboard's requests have.
    clearing,  ///< Every child is being stopped.
  };

  Stage stage = Stage::over;
  std::uint64_t number = 0;      ///< From 1. A start whose spawn fails counts too.
  std::uint64_t serial = 0;      ///< Of the latest order to run that it answers.
  std::uint64_t generation = 0;  ///< Of the latest restart that is complete, or has halted.
  logs::LineNumber first_line = 0;
  Origin started_by = Origin::pillion;
  std::optional<Origin> stopped_by{};
  bool unattended = false;        ///< Nobody waits to hear of a failed spawn, so Pillion tries again itself.
  bool spawned = false;           ///< It has had a child.
  bool ended_with_child = false;  ///< It is over, and had a child to the last.

  bool is_under_way() const { return stage != Stage::over; }
  /// Whether this is an order to run that no run has taken up.
  bool leaves_unanswered(const Intent& intent) const {
    return intent.want == Want::run && intent.serial != serial;
  }
  bool operator==(const Run&) const = default;
};
constexpr auto names_of(Run::Stage) { return names("over", "waiting", "serving", "draining", "clearing"); }

/// How one replica is doing.
struct ReplicaStatus {
  Phase phase = Phase::idle;
  bool ready = false;            ///< The child has passed its readiness check. Stays so while draining.
  std::optional<os::Pid> pid{};  ///< Set until the child's whole tree is gone.
  std::uint16_t port = 0;        ///< The child's `$PORT`, or 0.
  unsigned crashes = 0;          ///< Its latest failures in a row. A child that lived long resets it.
  Instant since{};               ///< When the child was spawned, or with no child, when the phase began.
  std::optional<Instant> retry_at{};
  /// How the latest child ended, as a shell reports it; 124 timed out, 126 and 127 could not be run.
  std::optional<int> exit_code{};
  int exit_signal = 0;   ///< The signal that killed it, or 0.
  std::string detail{};  ///< For people: "exited with status 3 after 2s", "waiting for db".

  unsigned copy = 0;         ///< Its number, from 1, or 0 for the replica of an id.
  std::uint64_t serial = 0;  ///< What `Status::child` became when its child was spawned.
  bool standby = false;  ///< It is to take over from an older child of this copy, and gets no request yet.
  bool stopped = false;  ///< By `pillion stop NAME.N`.

  bool operator==(const ReplicaStatus&) const = default;
};

/// How a process is doing, which is as well as its best copy. A `per-id` one is alive as soon as it runs,
/// ready unless its children keep failing to listen, and has no pid.
struct Status : ReplicaStatus {
  /// It is `failed` too while Pillion tries again to spawn a run's first child.
  State state = State::idle;
  Intent intent{};
  Run run{};
  bool ending = false;  ///< No child follows the present ones in this run, so a start has to wait.
  /// Counts its children, or for `per-id` their generations. At a change, what they held in memory is gone.
  std::uint64_t child = 0;
  std::uint64_t restarts = 0;      ///< Since Pillion started.
  bool succeeded_earlier = false;  ///< See `SavedIntent::succeeded`. A schedule remembers it too.

  unsigned copies = 1;           ///< How many are wanted.
  bool all_ready = false;        ///< Each of them is, and no restart is under way.
  bool child_is_coming = false;  ///< One is starting, or follows another that is ending or has ended.
  std::string restart_error{};   ///< Why the latest restart halted, if it did.
  /// Pillion is shutting down for good, and has until then. Pinboard's lease may be left to run down first.
  std::optional<Instant> exit_by{};

  bool is_restarting() const { return run.is_under_way() && run.generation < intent.generation; }

  /// It is scaled to 0, or each copy has been stopped.
  bool has_no_copy() const {
    return run.stage == Run::Stage::serving && phase == Phase::waiting && !child_is_coming;
  }
  bool awaits_start() const { return run.leaves_unanswered(intent); }
  bool has_succeeded() const {
    return state == State::idle && (run.number > 0 ? !run.stopped_by : succeeded_earlier);
  }
  /// The latest run could not spawn its first child, and nobody has stopped it.
  bool failed_to_spawn() const { return state == State::failed && !run.spawned && !run.stopped_by; }
  bool operator==(const Status&) const = default;
};

/// How a process's schedule stands. A time is in RFC 3339 or empty, and beside it in seconds since 1970 or 0.
struct ScheduleStatus {
  std::string next{};
  std::uint64_t next_at = 0;
  std::string last_success{};
  std::uint64_t last_success_at = 0;
  std::uint64_t skipped = 0;  ///< Since Pillion started.

  bool operator==(const ScheduleStatus&) const = default;
};

/// Those that relay requests to a child, and so have to let go of it before it is stopped.
enum class Proxy { pinboard, expose };
constexpr auto names_of(Proxy) { return names("pinboard", "expose"); }

/// A child must last this long to count as started, so that one that dies at once is noticed.
Duration settle_time_of(const config::Process& spec);

/// The state's name, or "waiting", "crashing" or "restarting" while it is `running` with no child.
std::string_view word_for(const Status& status);
std::string_view word_for_copy(const ReplicaStatus& copy);

/// The intent once this order is written. One that only repeats Core's is still Core's.
Intent intent_after(const Status& status, Want want, Origin by);

/// Whether a crash now would cut a run short. A job that Core starts is spawned only once this is saved, so
/// even its first moment counts.
bool is_at_risk(const config::Process& spec, const Status& status);

/// What the next Pillion is to take up. Core's orders last until the next order, and the CLI's until a
/// `clean_exit` too. A job's start is never taken up, because the job may have run.
SavedIntent intent_to_save(const config::Process& spec, const Status& status, bool clean_exit);

}  // namespace pillion::supervise
