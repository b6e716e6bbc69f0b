#pragma once

#include <bitset>
#include <memory>
#include <variant>
#include <vector>

#include "base/result.hpp"
#include "supervise/failure.hpp"
#include "supervise/status.hpp"

namespace pillion::supervise {

/// A copy's part in a restart.
enum class Turn {
  none,
  due,       ///< It is to be replaced, when no other is.
  leaving,   ///< Its child is being stopped, and the next follows at once.
  on_trial,  ///< Its new child has yet to be ready and to last.
  passed,    ///< It has, and the restart goes on with others unless it fails after all.
};

/// All that `reconcile` knows of a replica. In phase `idle` or `failed` its child has ended, and nothing has
/// been decided about the next.
struct ReplicaState : ReplicaStatus {
  std::string key{};  ///< For `per-id` the id. A copy has two keys, so that its children can overlap.
  bool wanted = false;
  bool finished = false;  ///< Its child has ended, and none follows.
  Turn turn = Turn::none;
  bool is_stale = false;       ///< A reload has changed the settings since its latest spawn.
  bool is_spared = false;      ///< By a restart that halted, so it keeps the settings that are known to work.
  Instant due_at{};            ///< For its next spawn, in phase `waiting` or `backoff`.
  bool has_had_child = false;  ///< Since it was last wanted afresh.
  unsigned automatic_restarts = 0;
  unsigned quick_failures = 0;
  unsigned failed_starts = 0;  ///< In a row: spawns that failed, and children that ended within `min_uptime`.

  // Of the latest child.
  std::shared_ptr<const config::Process> spec{};  ///< It was spawned with these, and is stopped by them.
  bool unspawnable = false;
  bool was_ready = false;
  bool did_its_work = false;  ///< It ended well, or went to the background. Known from phase `terminating`.
  bool is_replaced_for_memory = false;
  bool stuck = false;  ///< SIGKILL has not ended its tree.

  bool is_in_use() const { return wanted && !stopped; }
  bool is_in_doubt() const { return !ready || crashes > 0; }
  bool has_ended() const { return phase == Phase::idle || phase == Phase::failed; }
  bool operator==(const ReplicaState&) const = default;
};

/// The life of one replica's children, from the spawn until the tree is gone: a state machine with no I/O,
/// clock or randomness. Whether there is to be a child is for `reconcile` to say.
///
/// After each call the caller carries out `take_effects` in order, and it calls `tick` at `deadline`.
class Lifecycle {
 public:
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
  using Effect = std::variant<CallStopHook, Terminate, Kill, Note, Failure>;
  using Proxies = std::bitset<names_of(Proxy{}).size()>;
  using Spec = std::shared_ptr<const config::Process>;

  /// A child that lived this long resets the back-off, unless it has a `min_uptime`.
  static constexpr Duration stable_life = 10s;
  static constexpr Duration first_backoff = 250ms;
  static constexpr Duration longest_backoff = 30s;
  /// With `start_retries`, each failed start adds this to the wait. A few tries then outlast the start of
  /// whatever the program needs.
  static constexpr Duration retry_step = 1s;
  /// How long the descendants of an endless child that exited 0 have to follow it. Helpers that only wait for
  /// their parent's end are gone by then, and what is still there has put itself in the background.
  static constexpr Duration detach_time = 1s;
  /// How long the descendants of a child that ended by itself have before SIGKILL.
  static constexpr Duration leftover_grace = 500ms;
  /// How long a stop waits for a tree that SIGKILL does not end.
  static constexpr Duration kill_timeout = 5s;
  /// A child that is still not ready after this long has the reason noted.
  static constexpr Duration slow_start = 10s;

  Lifecycle(std::string key, unsigned copy) {
    state_.key = std::move(key);
    state_.copy = copy;
  }

  const ReplicaState& state() const { return state_; }
  const config::Process& spec() const { return *state_.spec; }
  std::optional<Instant> deadline() const { return deadline_; }
  std::vector<Effect> take_effects();

  // Decisions. `chance` is in [0, 1).
  /// It has no child, and is to be spawned now. `afresh` forgets its failures.
  void want(Instant now, bool afresh);
  /// As `want`, and it is spared no longer.
  void renew(Instant now);
  void forget_failures(Instant now);
  void unwant();
  void back_off(Instant now, double chance, bool has_start_retries = false);
  /// `why` is added to its detail, if not empty.
  void finish(std::string_view why);
  void set_stopped(Instant now, bool is_stopped);
  void set_turn(Turn turn);
  /// As `want`, for a child that replaces another. A `standby` does so once it has passed.
  void begin_trial(Instant now, bool standby);
  void set_stale(bool is_stale);
  void spare();
  /// Stops the child once these have let go of it, and after `limit` at the latest.
  void stop(Instant now, Proxies awaited = {}, Duration limit = {});
  /// False if the child had ended by itself, or there is none.
  bool kill(Instant now, std::string_view reason);

  // What happened.
  void tick(Instant now);
  void drained(Instant now, Proxy proxy);
  void spawned(Instant now, Spec spec, os::Pid pid, std::uint16_t port, std::uint64_t serial);
  /// The same error is told only once, unless it `may_repeat`.
  void spawn_failed(Instant now, const Error& error, double chance, bool may_repeat = false);
  void loading() { state_.detail = "its program is slow to load; its disk or mount may be stuck"; }
  void loaded(const Result<>& outcome, bool ready);
  void replaced(os::Pid pid) {
    state_.pid = pid;
    child_.is_survivor = true;
  }
  void readiness(Instant now, const Result<>& result);
  void unhealthy(Instant now, std::string_view reason);
  /// It is above its `max_memory`. With `is_fatal` it is stopped as failed; otherwise the caller replaces it.
  void outgrew(Instant now, const std::string& size, bool is_fatal);
  void stop_hook_failed(std::string_view reason);
  void exited(Instant now, os::ExitStatus exit);
  void gone(Instant now);

 private:
  /// How far the end of a tree has come.
  enum class Step { none, asked, watching_leftovers, clearing_leftovers, killed };
  enum class Fault { none, timeout, unhealthy, outgrown, forced, detached };

  /// All that is begun afresh with each child.
  struct ChildLife {
    Step step = Step::none;
    Fault fault = Fault::none;  ///< The first one stays the cause.
    bool asked = false;         ///< Pillion asked it to end before it did.
    bool unwanted = false;      ///< A stop or a restart came, if only after its end.
    bool too_short = false;     ///< It ended by itself within its `min_uptime`.
    bool is_survivor = false;   ///< It has taken the place of the program that was spawned.
    bool told_unready = false;
    Proxies awaited;  ///< While it drains.
    std::optional<os::ExitStatus> exit;
    Duration lived{};
  };

  void ask_to_end(Instant now);
  void clear_leftovers(Instant now);
  void force(Instant now);
  void escalate(Instant now);
  bool succeeded() const;
  std::optional<Failure::Reason> failure_reason() const;
  void enter(Instant now, Phase phase, std::optional<Duration> limit = {});
  void blame(Fault fault);
  void note(Tone tone, std::string text);

  ReplicaState state_;
  ChildLife child_;
  std::optional<Instant> deadline_;
  std::vector<Effect> effects_;
  unsigned shortages_ = 0;   ///< Spawns in a row that Pillion had no means for.
  std::string spawn_error_;  ///< The latest, so that a repeated one is told once.
};

}  // namespace pillion::supervise
