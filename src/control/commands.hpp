#pragma once

#include <list>
#include <optional>

#include "base/scheduler.hpp"
#include "control/supervisor.hpp"

namespace pillion::control {

/// Writes the intent that `pillion start` and its like ask for, and answers when the result is known and the
/// order is saved.
class Commands {
 public:
  /// Called once, with a sentence for the user.
  using Answer = std::function<void(const Result<std::string>&)>;

  /// How long a new child has to become ready before the wait, not the child, is given up.
  static constexpr Duration ready_timeout = 60s;
  /// A child must last this long to count as started, so that one that dies at once is reported.
  static constexpr Duration settle_time = 100ms;
  /// The same for a server with no probe, which may take this long to load its code and find it broken.
  static constexpr Duration unprobed_settle_time = 1s;

  Commands(Scheduler& scheduler, Supervisor& supervisor);

  void start(supervise::Process& process, const Answer& answer);
  void run_to_end(supervise::Process& process, const Answer& answer);
  void stop(supervise::Process& process, const Answer& answer);
  void restart(supervise::Process& process, const Answer& answer);
  static void signal(supervise::Process& process, int number, const Answer& answer);
  void reload(const Answer& answer);
  void drain(const Answer& answer) const;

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

  void await(const std::string& name, Check check, Answer answer, bool has_deadline = true);
  /// After a restart, `old_child` is the `Status::child` that has to be replaced first.
  Outcome outcome_of_start(const supervise::Process* process, const std::string& name,
                           std::uint64_t old_child = 0);
  Outcome outcome_of_reload(const Reloaded& reloaded, Instant began);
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
