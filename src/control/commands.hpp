#pragma once

#include <climits>
#include <list>
#include <optional>

#include "base/scheduler.hpp"
#include "control/supervisor.hpp"
#include "control/targets.hpp"

namespace pillion::control {

/// Writes the intent that `pillion start` and its like ask for, and answers when the result is known and the
/// order is saved.
class Commands {
 public:
  /// Called once, with a sentence for the user.
  using Answer = std::function<void(const Result<std::string>&)>;

  Commands(Scheduler& scheduler, Supervisor& supervisor);

  void start(const Target& target, const Answer& answer);
  void stop(const Target& target, const Answer& answer);
  void restart(const Target& target, const Answer& answer);
  static void signal(const Target& target, int number, const Answer& answer);
  void scale(const Target& target, unsigned count, const Answer& answer);
  void reload(const Answer& answer);
  void drain(const Answer& answer) const;

  /// For `start` or `restart`: an Answer that goes on to wait until the run is over, and tells how it ended.
  Answer at_end_of(const Target& target, const Answer& answer);

 private:
  /// Nothing while the result is not known yet.
  using Outcome = std::optional<Result<std::string>>;
  /// Run again after every change. The process is null if a reload has removed it.
  using Check = std::function<Outcome(const supervise::Process*)>;

  struct Wait {
    std::string name;
    Check check;
    Answer answer;
    std::optional<Instant> deadline;
    Subscription on_saved{};
  };

  // copy_commands.cpp
  void start_copy(const Target& target, const Answer& answer);
  void stop_copy(const Target& target, const Answer& answer);
  Result<> check_scale(const supervise::Process& process, unsigned count) const;

  // outcomes.cpp: how a start has gone so far.
  /// It judges the copies from `first` to `last`.
  Outcome outcome_of_start(const supervise::Process* process, const std::string& name, unsigned first = 1,
                           unsigned last = UINT_MAX);
  Outcome outcome_of_child(const supervise::Process& process, const supervise::ReplicaStatus& child,
                           const std::string& name);
  /// Nothing while the restart with this generation goes on, and an error if it has halted.
  static std::optional<Result<>> outcome_of_restart(const supervise::Process& process,
                                                    std::uint64_t generation);
  Outcome outcome_of_reload(const Reloaded& reloaded, Instant began);
  /// It waits for a process that will not get there by itself.
  bool is_stranded(const supervise::Process& process) const;

  void await(const std::string& name, Check check, Answer answer, bool has_deadline = true);
  Outcome outcome_of(Wait& wait);
  void resume_pinboard(const supervise::Process& process) const;
  void run_checks();
  void check_again_by(Instant when);

  Scheduler& scheduler_;
  Supervisor& supervisor_;
  std::list<Wait> waits_;
  std::optional<Instant> next_check_;
  Timer checker_;
  Subscription subscription_;
};

}  // namespace pillion::control
