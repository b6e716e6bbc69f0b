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
    return outcome->status == 401 ? BeatOutcome::unheard : BeatOutcome::broke;
  }
  switch (outcome.error().stage) {
    case http::Failure::Stage::dns:
    case http::Failure::Stage::connect:
    case http::Failure::Stage::tls: return BeatOutcome::unheard;
    case http::Failure::Stage::timeout: return BeatOutcome::timed_out;
    case http::Failure::Stage::exchange: return BeatOutcome::broke;
  }
  std::unreachable();
}

}  // namespace

Beats::Beats(Scheduler& scheduler, const config::Core& config, std::unique_ptr<http::Transport> transport,
             Secret token, Roster& roster, std::function<void()> settled)
    : scheduler_(scheduler),
      config_(config),
      transport_(std::move(transport)),
      token_(std::move(token)),
      roster_(roster),
      settled_(std::move(settled)),
      pace_(config.heartbeat_interval, scheduler.now()),
      last_due_(scheduler, [this] { dispatch_last(); }) {}

void Beats::send() { dispatch(config_.request_timeout, false); }

void Beats::dispatch(Duration timeout, bool last) {
  auto [body, lines] = roster_.compose(config_, last);
  flight_ = {scheduler_.now(), lines, last};
  http::Request request = beat_request(config_, token_.current(), std::move(body));
  request.timeout = timeout;
  transport_->send(std::move(request), [this](const http::Outcome& outcome) { settle(outcome); });
}

void Beats::settle(const http::Outcome& outcome) {
  const Flight flight = *flight_;
  const auto reply = read_reply(outcome);
  const BeatOutcome blamed = reply ? BeatOutcome::accepted : blame(outcome);
  account(flight, blamed, reply ? "" : reply.error().message);
  roster_.settle(blamed, reply && !flight.last ? std::span(*reply) : std::span<const Command>());
  flight_.reset();

  if (flight.last) return std::exchange(finished_, {})();
  if (last_due_.pending()) last_due_.soon();
  settled_();
}

void Beats::account(const Flight& flight, BeatOutcome blamed, const std::string& error) {
  const bool accepted = blamed == BeatOutcome::accepted;
  pace_.settle(flight.sent, scheduler_.now(), accepted);
  ++health_.beats;
  health_.failures += accepted ? 0 : 1;
  health_.latency_sum += scheduler_.now() - flight.sent;
  health_.reachable = accepted;
  health_.last_error = error;

  if (blamed == BeatOutcome::refused && flight.lines.entries > 0) {
    log::debug("Core refused a beat with {} lines: {}", flight.lines.entries, error);
    return;
  }
  in_outage_ = !accepted;
  if (accepted && outage_.recovered()) log::info("Core at {} answers again", config_.url.text());
  if (!accepted && outage_.is_news(0, scheduler_.now())) {
    log::warning("heartbeats to Core at {} fail: {}", config_.url.text(), error);
  }
}

void Beats::send_last(Duration budget, std::function<void()> done) {
  budget = std::clamp(budget, Duration::zero(), config_.request_timeout);
  finished_ = std::move(done);
  last_deadline_ = scheduler_.now() + budget;
  // A beat that is hung up on may still reach Core, after the last one, so it gets a chance to end.
  last_due_.after(in_flight() ? budget / 2 : Duration::zero());
}

void Beats::dispatch_last() {
  if (flight_) {
    flight_.reset();
    transport_->cancel();
    roster_.settle(BeatOutcome::timed_out, {});
  }
  const Duration left = last_deadline_ - scheduler_.now();
  if (left <= Duration::zero() || roster_.empty()) return std::exchange(finished_, {})();
  dispatch(left, true);
}

}  // namespace pillion::core
