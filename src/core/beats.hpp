#pragma once

#include <functional>
#include <memory>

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
  struct Settled {
    bool is_outage = false;     ///< It failed, and not for its lines.
    bool is_progress = false;   ///< Core took lines or an ack, or showed that a smaller batch is worth a try.
    bool has_left_out = false;  ///< Lines were kept back, so as not to delay a state or an ack.
    Duration time_lost{};       ///< To a timeout.
  };

  /// `settled` is called after each beat but the last, once the roster has heard the reply.
  Beats(Scheduler& scheduler, const config::Core& config, std::unique_ptr<http::Transport> transport,
        Secret token, Roster& roster, std::function<void(Settled)> settled);

  bool in_flight() const { return flight_.has_value(); }
  const Pace& pace() const { return pace_; }

  /// With a deadline, lines leave some of the time for smaller batches, and a beat without them.
  void send(std::optional<Instant> deadline) { dispatch(deadline, false); }

  /// Sends the last beat, after the one in flight and then `prepare`, which is repeated for a moment until it
  /// returns true. If its lines fail, the states are sent without them. `done` is called later, within the
  /// lesser of `budget` and the request timeout.
  void send_last(Duration budget, std::function<bool()> prepare, std::function<void()> done);

  const Health& health() const { return health_; }

 private:
  struct Flight {
    Instant sent;
    Roster::Contents contents;
    bool last;
  };

  void dispatch(std::optional<Instant> deadline, bool last);
  void settle(const http::Outcome& outcome);
  Settled account(const Flight& flight, BeatOutcome blamed, const std::string& error);
  void dispatch_last();

  Scheduler& scheduler_;
  const config::Core& config_;
  std::unique_ptr<http::Transport> transport_;
  Secret token_;
  Roster& roster_;
  std::function<void(Settled)> settled_;

  Pace pace_;
  std::optional<Flight> flight_;
  Health health_;
  Complaint outage_;
  bool was_accepted_ = true;
  Duration good_round_trip_{};   ///< Of the latest beat that was accepted.
  unsigned failed_batches_ = 0;  ///< Since lines were last accepted.

  Timer last_due_;
  Instant last_deadline_{};
  unsigned waits_for_last_ = 0;
  std::function<bool()> prepare_last_;
  std::function<void()> finished_;
};

}  // namespace pillion::core
