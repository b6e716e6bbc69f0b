#include "core/beats.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"

namespace pillion::core {
namespace {

BeatOutcome blame(const http::Outcome& outcome) {
  if (outcome) {
    if (outcome->status == 400 || outcome->status == 403 || outcome->status == 413)
      return BeatOutcome::refused;
    if (outcome->status == 500) return BeatOutcome::failed;
    // No line makes a server send a redirect, or somebody else's page.
    return outcome->status == 401 || outcome->status < 400 ? BeatOutcome::unheard : BeatOutcome::broke;
  }
  if (outcome.error().stage == http::Failure::Stage::timeout) return BeatOutcome::timed_out;
  return outcome.error().stage == http::Failure::Stage::exchange ? BeatOutcome::broke : BeatOutcome::unheard;
}

}  // namespace

Beats::Beats(Scheduler& scheduler, const config::Core& config, std::unique_ptr<http::Transport> transport,
             Secret token, Roster& roster, std::function<void(Settled)> settled)
    : scheduler_(scheduler),
      config_(config),
      transport_(std::move(transport)),
      token_(std::move(token)),
      roster_(roster),
      settled_(std::move(settled)),
      pace_(config.heartbeat_interval, scheduler.now()),
      last_due_(scheduler, [this] { dispatch_last(); }) {}

void Beats::dispatch(std::optional<Instant> deadline, bool last) {
  std::string body;
  flight_ = {scheduler_.now(), roster_.compose(config_, last, body), last};
  http::Request request = beat_request(config_, token_.current(), std::move(body));
  if (deadline) {
    const Duration left = std::clamp(*deadline - scheduler_.now(), Duration::zero(), config_.request_timeout);
    const Duration for_lines =
        last ? left * 4 / 5 : std::clamp(4 * good_round_trip_, left * 2 / 5, left * 4 / 5);
    request.timeout = flight_->contents.lines.entries > 0 ? for_lines : left;
  }
  transport_->send(std::move(request), [this](const http::Outcome& outcome) { settle(outcome); });
}

void Beats::settle(const http::Outcome& outcome) {
  const Flight flight = *flight_;
  const auto reply = read_reply(outcome);
  const BeatOutcome blamed = reply ? BeatOutcome::accepted : blame(outcome);
  Settled settled = account(flight, blamed, reply ? "" : reply.error().message);
  if (blamed == BeatOutcome::timed_out) settled.time_lost = scheduler_.now() - flight.sent;
  if (reply) good_round_trip_ = scheduler_.now() - flight.sent;
  const auto commands = reply && !flight.last ? std::span(*reply) : std::span<const Command>();
  const Duration core_time = roster_.settle(blamed, scheduler_.now() - flight.sent, commands);
  pace_.settle(scheduler_.now(), core_time, settled.is_outage);
  flight_.reset();

  if (!flight.last) {
    if (last_due_.pending()) last_due_.soon();
    return settled_(settled);
  }
  const bool lines_failed = !reply && blamed != BeatOutcome::unheard && flight.contents.lines.entries > 0;
  if (lines_failed && flight.contents.has_news && scheduler_.now() < last_deadline_)
    return dispatch(last_deadline_, true);
  std::exchange(finished_, {})();
}

Beats::Settled Beats::account(const Flight& flight, BeatOutcome blamed, const std::string& error) {
  // Enough to find one bad line in the largest batch, and a few next to it.
  constexpr unsigned most_failed_batches = 12;
  const bool accepted = blamed == BeatOutcome::accepted;
  const bool has_lines = flight.contents.lines.entries > 0;
  const bool follows_failure = !was_accepted_;
  was_accepted_ = accepted;
  ++health_.beats;
  health_.failures += accepted ? 0 : 1;
  health_.latency_sum += scheduler_.now() - flight.sent;
  if (has_lines && blamed != BeatOutcome::unheard) failed_batches_ = accepted ? 0 : failed_batches_ + 1;

  const bool is_searching = failed_batches_ > 0 && failed_batches_ <= most_failed_batches;
  if (!accepted && has_lines && blamed != BeatOutcome::unheard && is_searching && !follows_failure &&
      !flight.last) {
    log::debug("a beat with {} lines failed: {}", flight.contents.lines.entries, error);
    return {};
  }
  health_.reachable = accepted;
  health_.last_error = error;
  if (accepted && outage_.recovered()) log::info("Core at {} answers again", config_.url.text());
  if (!accepted && outage_.is_news(0, scheduler_.now()))
    log::warning("heartbeats to Core at {} fail: {}", config_.url.text(), error);
  return {.is_outage = !accepted,
          .is_progress =
              accepted && (has_lines || flight.contents.has_new_ack || (follows_failure && is_searching)),
          .has_left_out = flight.contents.has_left_out};
}

void Beats::send_last(Duration budget, std::function<bool()> prepare, std::function<void()> done) {
  budget = std::clamp(budget, Duration::zero(), config_.request_timeout);
  prepare_last_ = std::move(prepare);
  finished_ = std::move(done);
  last_deadline_ = scheduler_.now() + budget;
  // A beat that is hung up on may still reach Core, after the last one, so it gets a chance to end.
  last_due_.after(in_flight() ? budget / 2 : Duration::zero());
}

void Beats::dispatch_last() {
  constexpr unsigned most_waits = 40;
  if (flight_) {
    flight_.reset();
    transport_->cancel();
    roster_.settle(BeatOutcome::unheard, {}, {});
  }
  const Duration left = last_deadline_ - scheduler_.now();
  if (left <= Duration::zero() || roster_.empty()) return std::exchange(finished_, {})();
  if (!prepare_last_() && ++waits_for_last_ < most_waits)
    return last_due_.after(std::min<Duration>(5ms, left / 100));
  dispatch(last_deadline_, true);
}

}  // namespace pillion::core
