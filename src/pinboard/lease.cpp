#include "pinboard/lease.hpp"

#include <utility>

#include "base/backoff.hpp"
#include "pinboard/assumptions.hpp"

namespace pillion::pinboard {
namespace {

constexpr Duration shortest_gap = 20ms;  // Between calls, whatever the server says.
constexpr Duration register_timeout = 10s;
constexpr Duration first_retry = 250ms;
constexpr Duration longest_retry = 5s;
constexpr Duration longest_retry_when_rejected = 30s;

Deadlines earliest(const Deadlines& one, const Deadlines& other) {
  return {std::min(one.close_at, other.close_at), std::min(one.evict_at, other.evict_at),
          std::min(one.force_at, other.force_at)};
}

}  // namespace

std::optional<Instant> Lease::due(bool load_changed) const {
  if (in_flight_ || superseded_) return std::nullopt;
  return std::max(load_changed && !failing() ? sent_at_ : due_, sent_at_ + shortest_gap);
}

Duration Lease::begin(Instant now) {
  in_flight_ = next_call();
  sent_at_ = now;
  if (in_flight_ == CallKind::renewal) return std::max(renewal_interval(length_), shortest_gap);
  return by_registering_ && good(now) ? std::max(length_ / 3, shortest_gap) : register_timeout;
}

void Lease::granted(const Grant& grant, Instant now) {
  ever_renewed_ = in_flight_ == CallKind::renewal;
  in_flight_.reset();
  if (ever_renewed_) {
    first_renewals_refused_ = 0;
    if (may_have_lost_ids(grant, now)) return abandon();
  } else {
    session_ = grant.session;
  }
  renewable_ = true;
  abandoned_ = false;
  failures_ = 0;
  length_ = grant.length.value_or(length_);
  confirmed_at_ = sent_at_;
  due_ = sent_at_ + renewal_interval(length_);
  follow_drain(grant.drain_deadline, now);
}

/// An operator's drain reaches its deadline, perhaps while no reply gets here, and Pinboard places the ids
/// elsewhere. The drain is lifted, and the session renews as before. A request from before the deadline may
/// still arrive and revive its id here; only a new session tells it from a new request.
bool Lease::may_have_lost_ids(const Grant& renewal, Instant now) const {
  const bool drain_lifted = drain_ends_ && !renewal.drain_deadline && now >= drain_.close_at;
  return drain_lifted || now >= *confirmed_at_ + length_;
}

void Lease::refused(const Refusal& refusal, Instant now, double chance) {
  using Kind = Refusal::Kind;
  in_flight_.reset();
  Duration longest = longest_retry;
  switch (refusal.kind) {
    case Kind::superseded: superseded_ = true; return abandon();
    case Kind::session_lost: return lose_session(now);
    case Kind::transient: break;
    case Kind::credential:
    case Kind::rejected:
    case Kind::too_large:
    case Kind::probe_failed: longest = longest_retry_when_rejected; break;
  }
  // While a session may still be alive, a try that comes too late costs its ids.
  const bool alive = renewable_ && now < *confirmed_at_ + length_;
  if (alive) longest = std::min(longest, renewal_interval(length_) / 2);
  const Duration delay = backoff_delay(first_retry, longest, failures_++, chance);
  due_ = now + std::max(delay, refusal.retry_after.value_or(delay));
}

void Lease::lose_session(Instant now) {
  // A session that had time to run out says nothing about the renewal call.
  const bool suspicious = !ever_renewed_ && now < *confirmed_at_ + length_;
  first_renewals_refused_ = suspicious ? first_renewals_refused_ + 1 : 0;
  by_registering_ = first_renewals_refused_ >= 2;
  renewable_ = false;
  failures_ = 0;
  due_ = now;
}

void Lease::abandon() {
  in_flight_.reset();
  renewable_ = false;
  abandoned_ = true;
  failures_ = 0;
  due_ = {};
}

void Lease::inherit(SessionId session) {
  if (!session_) session_ = std::move(session);
}

void Lease::follow_drain(std::optional<Duration> left, Instant now) {
  if (!left) return drain_ends_.reset();
  const Instant ends = sent_at_ + *left;
  // The last part of the time left goes to requests under way, then to hooks, then to SIGKILL. A deadline
  // that has passed leaves only the choice of how to end the ids, so they get the usual grace.
  const Duration window = std::min(length_, ends - now) / 2;
  const Deadlines planned = ends > now
                                ? Deadlines{ends - window, ends - (window * 2 / 3), ends - (window * 4 / 15)}
                                : Deadlines{now, now, now + renewal_interval(length_)};
  // Each reply repeats the deadline, give or take rounding and latency. That must not put the plan off.
  const bool same_drain = drain_ends_ && (*left == Duration::zero() || ends < *drain_ends_ + 2s);
  drain_ = same_drain ? earliest(drain_, planned) : planned;
  drain_ends_ = same_drain ? std::min(ends, *drain_ends_) : ends;
}

std::optional<Deadlines> Lease::deadlines() const {
  if (!confirmed_at_) return std::nullopt;
  const Instant evict_at = *confirmed_at_ + eviction_begins(length_);
  const Deadlines own{evict_at, evict_at, *confirmed_at_ + eviction_forced(length_)};
  return drain_ends_ ? earliest(own, drain_) : own;
}

bool Lease::good(Instant now) const {
  return confirmed_at_ && now < *confirmed_at_ + eviction_begins(length_);
}

}  // namespace pillion::pinboard
