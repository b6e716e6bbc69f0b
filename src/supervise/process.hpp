#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/observers.hpp"
#include "base/result.hpp"
#include "base/time.hpp"
#include "config/config.hpp"
#include "logs/lines.hpp"
#include "os/pid.hpp"

namespace pillion::supervise {

/// Core's four words.
enum class State { idle, running, stopping, failed };

/// What a process is doing, in more detail than its State.
enum class Phase {
  idle,
  failed,
  waiting,      ///< Running: for the processes in `after`.
  alive,        ///< Running: it has a child, ready or not.
  backoff,      ///< Running: between two children.
  draining,     ///< The child still serves while Pinboard's requests finish.
  terminating,  ///< The child's tree is on its way out.
};

/// Who asked for a start or a stop.
enum class Origin {
  pillion,  ///< Its own start-up, a reload or its shutdown.
  core,
  cli,
};

struct Status {
  /// While draining or terminating it is `running` if a restart follows, and otherwise `stopping`.
  State state = State::idle;
  Phase phase = Phase::idle;
  bool ready = false;  ///< The child lives and has passed its readiness check. Stays so while draining.

  /// How many runs have begun. A run lasts from a start until idle or failed, through its restarts.
  /// A start whose spawn fails counts too.
  std::uint64_t run = 0;
  logs::LineNumber first_line = 0;  ///< Of the latest run.
  Origin started_by = Origin::pillion;
  std::optional<Origin> stopped_by{};  ///< Who asked the latest run to stop, if anybody did.

  /// How many children have been spawned. When it changes, what the last one held in memory is gone.
  std::uint64_t child = 0;
  std::optional<os::Pid> pid{};  ///< Set until the child's whole tree is gone.
  std::uint16_t port = 0;        ///< The child's `$PORT`, or 0.
  std::uint64_t restarts = 0;    ///< Since Pillion started.
  unsigned crashes = 0;  ///< How many of the run's latest children have failed, none of them after long.

  Instant since{};  ///< When the child was spawned, or with no child, when the phase began.
  std::optional<Instant> retry_at{};
  /// How the latest child ended, as a shell reports it; 124 timed out, 126 and 127 could not be run.
  std::optional<int> exit_code{};
  int exit_signal = 0;   ///< The signal that killed it, or 0.
  std::string detail{};  ///< For people: "exited with status 3 after 2s", "waiting for db".

  /// How many stops this Pillion's CLI has asked for, so that a repeated one is news too.
  std::uint64_t cli_stops = 0;

  void note_stop(Origin origin) {
    stopped_by = origin;
    if (origin == Origin::cli) ++cli_stops;
  }

  bool operator==(const Status&) const = default;
};

/// A process as Core, Pinboard and the control socket see it, wherever its children really run.
/// Call from the loop's thread.
class Process {
 public:
  using Started = std::function<void(const Result<>&)>;

  virtual ~Process() = default;

  virtual const config::Process& spec() const = 0;
  virtual const Status& status() const = 0;
  virtual logs::Lines& lines() = 0;

  /// Begins a run. `started` is called once, perhaps before this returns, with `status` up to date.
  /// It succeeds if a child was spawned, the run waits on `after`, or a run was under way already.
  /// It fails if the spawn failed, the process is stopping, or Pillion is shutting down.
  virtual void start(Origin origin, Started started) = 0;

  /// Ends the run. Before this returns the state is `stopping`, unless it is already `idle` or `failed`.
  virtual void stop(Origin origin) = 0;

  /// Replaces the child gracefully, within the same run. Does nothing unless the state is `running`.
  virtual void restart(std::string_view reason) = 0;

  virtual void signal(int number) = 0;

  /// Ends the `draining` phase: no request is left. It also ends by itself, after the drain timeout.
  virtual void drained() = 0;

  /// `status` changed. An observer may call back in; the call is then handled after the others heard.
  Observers changed;
};

std::string_view name_of(State state);
std::string_view name_of(Phase phase);
std::string_view name_of(Origin origin);

/// Core's word, or for people a truer one where that is `running` and no child is.
std::string_view word_for(const Status& status);

inline bool is_over(State state) { return state == State::idle || state == State::failed; }

}  // namespace pillion::supervise
