#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "config/config.hpp"
#include "os/pid.hpp"
#include "supervise/process.hpp"

namespace pillion::supervise {

/// Every decision about one process's children: a state machine with no I/O, clock or randomness.
///
/// The caller gives each event the present Moment, then carries out `take_effects` in order, and calls
/// `tick` at `deadline`. It answers a Spawn with `spawned` or `spawn_failed` before any other event.
class Lifecycle {
 public:
  struct Moment {
    Instant now;
    double chance = 0;
    logs::LineNumber next_line = 0;
  };

  struct Spawn {};
  struct CallStopHook {};
  struct Terminate {};  ///< Send the stop signal.
  struct Kill {};
  enum class Tone {
    plain,
    failure,  ///< The program's own bad end, which is for it to explain.
    trouble,  ///< Something that only Pillion can tell the user.
  };
  struct Note {
    std::string text;
    Tone tone;
  };
  using Effect = std::variant<Spawn, CallStopHook, Terminate, Kill, Note>;

  /// A child that lived this long resets the back-off.
  static constexpr Duration stable_run = 10s;
  static constexpr Duration first_backoff = 250ms;
  static constexpr Duration longest_backoff = 30s;
  /// How long the descendants of an endless child that exited 0 have to follow it. Helpers that only wait for
  /// their parent's end are gone by then, and what is still there has put itself in the background.
  static constexpr Duration detach_time = 1s;
  /// How long the descendants of a child that ended by itself have before SIGKILL.
  static constexpr Duration leftover_grace = 500ms;
  /// How long a stop waits for a tree that SIGKILL does not end.
  static constexpr Duration kill_patience = 5s;

  /// A child that is still not ready after this long has the reason noted.
  static constexpr Duration slow_start = 10s;

  /// `spec` outlives the machine, and may change between events.
  Lifecycle(const config::Process& spec, Instant now);

  const Status& status() const { return status_; }
  std::optional<Instant> deadline() const { return deadline_; }
  std::vector<Effect> take_effects();

  // Commands. A `drain` of zero skips that phase.
  Result<> start(const Moment& at, Origin origin);
  void stop(const Moment& at, Origin origin, Duration drain);
  void restart(const Moment& at, std::string_view reason, Duration drain);
  void kill(const Moment& at, std::string_view reason);
  void drained(const Moment& at);
  void wait_for(const Moment& at, std::string blocker);
  void freeze();

  // What happened.
  void tick(const Moment& at);
  void spawned(const Moment& at, os::Pid pid, std::uint16_t port, bool ready);
  void loading() { status_.detail = "its program is slow to load; its disk or mount may be stuck"; }
  void loaded(const Result<>& outcome, bool ready);
  void replaced(os::Pid pid) { status_.pid = pid; }
  void spawn_failed(const Moment& at, const Error& error);
  void readiness(const Moment& at, const Result<>& verdict);
  void unhealthy(const Moment& at, std::string_view reason);
  void stop_hook_failed(std::string_view reason);
  void exited(const Moment& at, os::ExitStatus exit);
  void gone(const Moment& at);

 private:
  /// What follows once the child's tree is gone.
  enum class Then { restart_policy, restart, stop };
  /// How far the end of a tree has come.
  enum class Step { none, asked, watching_leftovers, clearing_leftovers, killed };
  enum class Fault { none, timeout, unhealthy, forced, detached };

  void begin_run(const Moment& at);
  void spawn_unless_blocked(const Moment& at);
  void wind_down(const Moment& at, Duration drain);
  void ask_to_end(const Moment& at);
  void clear_leftovers(const Moment& at);
  void force(const Moment& at);
  void escalate(const Moment& at);
  void apply_policy(const Moment& at, bool succeeded);
  /// Says so when `max_restarts` is all that forbids it.
  bool may_restart(bool succeeded);
  Duration next_backoff(const Moment& at);
  void enter(const Moment& at, Phase phase, std::optional<Duration> limit = {});
  void blame(Fault fault);
  void note(Tone tone, std::string text);

  const config::Process& spec_;
  Status status_;
  std::optional<Instant> deadline_;
  std::vector<Effect> effects_;
  std::string blocker_;
  bool frozen_ = false;

  // Of the run.
  Then then_ = Then::restart_policy;
  bool first_spawn_ = false;
  unsigned automatic_restarts_ = 0;
  unsigned quick_failures_ = 0;
  unsigned shortages_ = 0;   ///< Spawns in a row that Pillion had no means for.
  std::string spawn_error_;  ///< The latest, so that a repeated one is told once.

  // Of the child.
  Step step_ = Step::none;
  bool asked_ = false;  ///< Pillion asked it to end before it did.
  bool told_unready_ = false;
  Fault fault_ = Fault::none;  ///< The first one stays the cause.
  std::optional<os::ExitStatus> exit_;
  Duration lived_{};
};

}  // namespace pillion::supervise
