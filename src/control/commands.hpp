#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "base/scheduler.hpp"
#include "control/supervisor.hpp"

namespace pillion::control {

/// Carries out what `pillion start` and its like ask for, and answers when the result is known.
class Commands {
 public:
  /// Called once, with a sentence for the user.
  using Answer = std::function<void(const Result<std::string>&)>;

  /// How long a new child has to become ready before the wait, not the child, is given up.
  static constexpr Duration ready_patience = 60s;
  /// A child must last this long to count as started, so that one that dies at once is reported.
  static constexpr Duration settle_time = 100ms;
  /// The same for a server with no probe, which may take this long to load its code and find it broken.
  static constexpr Duration unprobed_settle_time = 1s;

  Commands(Scheduler& scheduler, Supervisor& supervisor, Observers& changed);

  void start(supervise::Process& process, const Answer& answer);
  void run_to_end(supervise::Process& process, const Answer& answer);
  void stop(supervise::Process& process, const Answer& answer);
  void restart(supervise::Process& process, const Answer& answer);
  static void signal(supervise::Process& process, int number, const Answer& answer);
  void reload(const Answer& answer);
  void drain(const Answer& answer);

 private:
  /// Gives the result once there is one. Run again after every change.
  using Check = std::function<std::optional<Result<std::string>>()>;

  struct Wait {
    Check check;
    Answer answer;
  };

  void start_now(supervise::Process& process, const Answer& answer);
  void await(Check check, Answer answer);
  void await_up(const std::string& name, std::uint64_t old_child, const Answer& answer);
  std::optional<Result<std::string>> verdict(const supervise::Process& process, std::uint64_t old_child);
  std::optional<Result<std::string>> reload_verdict(const Reloaded& reloaded);
  void run_checks();
  void check_again_by(Instant when);

  Scheduler& scheduler_;
  Supervisor& supervisor_;
  std::list<Wait> waits_;
  std::map<std::string, std::uint64_t> stops_;  ///< How often each name was told to stop.
  std::optional<Instant> next_check_;
  Timer checker_;
  Subscription subscription_;
};

}  // namespace pillion::control
