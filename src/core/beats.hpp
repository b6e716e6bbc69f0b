#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/complaint.hpp"
#include "base/scheduler.hpp"
#include "base/secret.hpp"
#include "core/health.hpp"
#include "core/pace.hpp"
#include "core/roster.hpp"

namespace pillion::core {

/// Sends the roster's beats, one at a time, and keeps account of how they went.
class Beats {
 public:
  /// `settled` is called after each beat but the last, once the roster has heard the reply.
  Beats(Scheduler& scheduler, const config::Core& config, std::unique_ptr<http::Transport> transport,
        Secret token, Roster& roster, std::function<void()> settled);

  bool in_flight() const { return flight_.has_value(); }
  Instant next(bool urgent) const { return pace_.next(urgent); }
  void send();

  /// Sends the last beat, after the one in flight. `done` is called later, within the lesser of `budget`
  /// and the request timeout.
  void send_last(Duration budget, std::function<void()> done);

  const Health& health() const { return health_; }
  /// No beat has failed since the last that succeeded, but for the size or content of its lines.
  bool answering() const { return !in_outage_; }

 private:
  struct Flight {
    Instant sent;
    BatchSize lines;
    bool last;
  };

  void dispatch(Duration timeout, bool last);
  void settle(const http::Outcome& outcome);
  void account(const Flight& flight, BeatOutcome blamed, const std::string& error);
  void dispatch_last();

  Scheduler& scheduler_;
  const config::Core& config_;
  std::unique_ptr<http::Transport> transport_;
  Secret token_;
  Roster& roster_;
  std::function<void()> settled_;

  Pace pace_;
  std::optional<Flight> flight_;
  Health health_;
  bool in_outage_ = false;
  Complaint outage_;

  Timer last_due_;
  Instant last_deadline_{};
  std::function<void()> finished_;
};

}  // namespace pillion::core
