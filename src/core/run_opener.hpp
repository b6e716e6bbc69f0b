#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "base/scheduler.hpp"
#include "base/secret.hpp"
#include "core/agent.hpp"
#include "core/operator_wire.hpp"

namespace pillion::core {

/// Logs in to Core as an operator and asks it to open runs, one call at a time, beside the beats.
class RunOpener {
 public:
  using Surveyed = std::function<void(const std::expected<Listing, RequestOutcome>&)>;

  /// Listing stops at the page after which `is_complete`.
  RunOpener(Scheduler& scheduler, const config::Core& config, std::unique_ptr<http::Transport> transport,
            Secret password, std::function<bool(const Listing&)> is_complete);

  /// Asks for the agent's run when its turn comes, if it still may. It hears the outcome later.
  void open(const std::shared_ptr<Agent>& agent);

  /// Reads this worker's processes, ahead of any run that waits. `done` is called once, later.
  void survey(Surveyed done);

 private:
  struct Waiting {
    std::weak_ptr<Agent> agent;
    std::uint64_t listings_before;
  };

  void step();
  void log_in();
  void list(unsigned page, std::int64_t previous_first_id);
  void start(const std::shared_ptr<Agent>& agent);
  void send(http::Request request, std::function<void(const http::Outcome&)> done);
  void fail_all(RequestOutcome outcome, const Error& error);

  Scheduler& scheduler_;
  const config::Core& config_;
  std::unique_ptr<http::Transport> transport_;
  Secret password_;
  std::function<bool(const Listing&)> is_complete_;
  Timer step_;
  bool busy_ = false;

  std::deque<Waiting> queue_;
  Surveyed surveyed_;
  std::optional<Session> session_;
  Listing listing_;
  std::uint64_t listings_ = 0;  ///< How many were asked for.

  std::string barred_password_;
  Instant barred_until_{};
  unsigned refusals_ = 0;
  unsigned failures_ = 0;  ///< In a row.
};

}  // namespace pillion::core
