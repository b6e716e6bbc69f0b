#include "pinboard/agent.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

namespace pillion::pinboard {

Agent::Agent(Scheduler& scheduler, http::Transport& transport, Identity identity,
             std::function<void(std::uint16_t)> port_gone)
    : scheduler_(scheduler),
      identity_(std::move(identity)),
      port_gone_(std::move(port_gone)),
      registrar_(scheduler, transport, identity_, [this](const CallResult& answer) { on_answer(answer); }),
      lease_(registrar_.lease()),
      router_(scheduler, identity_.settings.require_secret, lease_, registrar_.credentials(), requests_),
      next_turn_(scheduler, [this] { step(); }),
      alarm_(scheduler, [this] { step(); }) {
  router_.on_end = [this] {
    if (winding_down_ || !requested_drains_.empty()) next_turn_.soon();
  };
}

void Agent::advertise(const Result<std::string>& url) {
  if (!url) return registrar_.report_error(url.error().message);
  registrar_.advertise(*url);
  next_turn_.soon();
}

void Agent::attach(supervise::Process& process, instances::Host& host) {
  detach();
  const config::Process& spec = process.spec();
  if (const auto sound = check_namespaces(identity_.settings, spec.namespaces); !sound) {
    registrar_.report_error(sound.error().message);
  }
  const auto changed = [this] { next_turn_.soon(); };
  const unsigned usual_capacity = spec.instances == config::Instances::per_id ? 100 : 1000;
  process_ = &process;
  run_ = process.status().run.number;
  subscription_ = process.changed.subscribe(changed);
  ids_.emplace(scheduler_, spec, identity_.settings.capacity.value_or(usual_capacity), host, requests_,
               HeldIds::Events{changed, port_gone_});
  ids_->set_departed(std::exchange(departed_, {}));
  router_.serve(process_, &*ids_);
}

void Agent::detach() {
  if (!process_) return;
  router_.serve(nullptr, nullptr);
  requests_.cut([](const HeldId&) { return true; });
  earlier_evictions_ += ids_->evictions();
  departed_ = ids_->departed();
  ids_.reset();
  subscription_.reset();
  process_ = nullptr;
  wants_lease_ = false;
  unready_since_.reset();
  enforced_.reset();
  winding_down_.reset();
  registrar_.go_silent();
  next_turn_.soon();
}

void Agent::drain(std::function<void()> done) {
  drain_requested_ = true;
  requested_drains_.push_back({Drain(scheduler_.now(), identity_.settings.drain_timeout), std::move(done)});
  next_turn_.soon();
}

void Agent::resume() {
  drain_requested_ = false;
  last_drain_.reset();
  lease_.reinstate();
  next_turn_.soon();
}

void Agent::step() {
  const Instant now = scheduler_.now();
  alarm_at_.reset();
  if (attached()) {
    follow_process(now);
    enforce_deadlines(now);
    call_if_due(now);
    wind_down(now);
  }
  router_.reconsider();
  if (!requested_drains_.empty()) wake_by(now + Drain::recheck);
  alarm_.at(alarm_at_);
  finish_requested_drains(now);
}

void Agent::wake_by(std::optional<Instant> when) {
  if (when) alarm_at_ = std::min(*when, alarm_at_.value_or(*when));
}

void Agent::follow_process(Instant now) {
  const supervise::Status& status = process_->status();
  if (!ids_->previous_session().empty()) lease_.inherit({ids_->previous_session()});
  // A new run ends a drain. The first run does not: a shutdown may have asked for one before it began.
  const bool ran_again = run_ != 0 && run_ != status.run.number;
  run_ = status.run.number;
  if (ran_again) resume();

  // A tree on its way out still holds its ids, however long it takes.
  if (status.ready || status.phase == supervise::Phase::terminating) {
    unready_since_.reset();
    wants_lease_ = wants_lease_ || status.phase == supervise::Phase::alive;
    return;
  }
  if (!wants_lease_) return;
  unready_since_ = unready_since_.value_or(now);
  const Instant give_up_at = *unready_since_ + lease_.length();
  if (!is_over(status.state) && now < give_up_at) return wake_by(give_up_at);
  wants_lease_ = false;
  unready_since_.reset();
  registrar_.go_silent();
}

void Agent::enforce_deadlines(Instant now) {
  const auto deadlines = lease_.deadlines();
  if (!deadlines || deadlines == enforced_) return;
  if (now < deadlines->evict_at) return wake_by(deadlines->evict_at);
  enforced_ = deadlines;
  if (ids_->size() > 0 && !ids_->stateless() && !ids_->clearing()) {
    log::warning("Pinboard: evicting {}, because {}", counted(ids_->size(), "id"),
                 lease_.good(now) ? "the drain's deadline is near" : "the lease could not be renewed");
  }
  ids_->evict_all(deadlines->force_at);
}

void Agent::call_if_due(Instant now) {
  if (!wants_lease_ || !registrar_.advertised()) return;
  const bool registers = lease_.next_call() == Lease::CallKind::registration;
  // Without a lease to keep alive, there is no point in a session before requests can be served.
  if (registers && !lease_.good(now) && (!process_->status().ready || ids_->clearing())) return;

  const LoadReport present = load();
  const auto due = lease_.due(present.draining != sent_draining_);
  if (!due || now < *due) return wake_by(due);
  sent_draining_ = present.draining;
  if (!registers) return registrar_.renew(present);

  if (ids_->overflowed() && !ids_->clearing()) {
    log::warning("Pinboard: evicting every id, because there are too many for a register call");
    evict_all_soon();
  }
  registrar_.register_with(present, process_->spec().namespaces,
                           ids_->to_reclaim(lease_.abandoned() || lease_.by_registering()));
}

void Agent::on_answer(const CallResult& answer) {
  next_turn_.soon();
  if (!answer) {
    if (answer.error().kind == Refusal::Kind::too_large) evict_all_soon();
    return;
  }
  const std::uint64_t before = ids_->evictions();
  ids_->evict_duplicates(answer->duplicates, scheduler_.now() + renewal_interval(lease_.length()));
  if (const std::uint64_t evicted = ids_->evictions() - before; evicted > 0) {
    log::warning("Pinboard: evicting {} that this worker no longer owns", counted(evicted, "id"));
  }
  // The Host evicts by itself in case this Agent is gone. It does so a little after the Agent would, so that
  // an Agent that is there cuts the requests first.
  const Deadlines deadlines = *lease_.deadlines();
  ids_->fence({.evict_at = deadlines.evict_at + ((deadlines.force_at - deadlines.evict_at) / 6),
               .force_at = deadlines.force_at,
               .session = lease_.session()->text});
}

void Agent::evict_all_soon() {
  const Instant soon = scheduler_.now() + renewal_interval(lease_.length());
  const auto deadlines = lease_.deadlines();
  ids_->evict_all(deadlines ? std::min(soon, deadlines->force_at) : soon);
}

void Agent::wind_down(Instant now) {
  const bool stopping = process_->status().phase == supervise::Phase::draining;
  if (!stopping && !lease_.superseded()) {
    winding_down_.reset();
    return router_.reopen();
  }
  if (!winding_down_) begin_winding_down(now);
  if (!winding_down_->finished(now, draining_known_since(now), requests_))
    return wake_by(now + Drain::recheck);
  router_.close();
  if (now < wound_down_by_ && requests_.busy_before(requests_.next_ticket())) {
    return wake_by(now + Drain::recheck);
  }
  if (lease_.superseded() && !ids_->clearing()) evict_all_soon();
  if (stopping) process_->drained();
}

void Agent::begin_winding_down(Instant now) {
  constexpr Duration moment = 1s;
  const Duration timeout = identity_.settings.drain_timeout;
  if (last_drain_ && now < last_drain_->ended + moment) {
    // A shutdown drains and then stops. The two share one timeout, but the latest requests get a moment.
    winding_down_.emplace(now, Duration::zero());
    wound_down_by_ = std::max(last_drain_->began + timeout, now + moment);
  } else {
    // The second half of the time is for the requests that were let in during the first.
    winding_down_.emplace(now, timeout / 2);
    wound_down_by_ = now + timeout;
  }
}

void Agent::finish_requested_drains(Instant now) {
  std::vector<std::function<void()>> finished;
  std::erase_if(requested_drains_, [&](RequestedDrain& drain) {
    if (!drain.wait.finished(now, draining_known_since(now), requests_)) return false;
    last_drain_ = {drain.wait.began(), now};
    finished.push_back(std::move(drain.done));
    return true;
  });
  for (const auto& done : finished) done();  // Last of all: one may destroy the Agent.
}

LoadReport Agent::load() const {
  const supervise::Status& status = process_->status();
  return {.headroom = static_cast<std::int64_t>(ids_->capacity()) - static_cast<std::int64_t>(ids_->size()),
          .draining =
              drain_requested_ || ids_->full() || !status.ready || status.phase != supervise::Phase::alive};
}

std::optional<Instant> Agent::draining_known_since(Instant now) const {
  const bool can_tell = wants_lease_ && lease_.good(now) && !lease_.failing() && !lease_.superseded();
  return can_tell ? registrar_.draining_known_since() : Instant{};
}

Phase Agent::phase() const {
  if (lease_.superseded()) return Phase::superseded;
  if (!wants_lease_) return Phase::silent;
  const auto deadlines = lease_.deadlines();
  if (!deadlines || lease_.abandoned()) return Phase::registering;
  if (scheduler_.now() >= deadlines->close_at || ids_->clearing()) return Phase::fenced;
  return load().draining || registrar_.health().operator_drain ? Phase::draining : Phase::serving;
}

Health Agent::health() const {
  Health health = registrar_.health();
  health.phase = phase();
  health.registered = wants_lease_ && !lease_.abandoned() && lease_.good(scheduler_.now());
  health.draining = drain_requested_ || (wants_lease_ && load().draining);
  health.evictions = earlier_evictions_;
  if (ids_) {
    health.ids = ids_->size();
    health.capacity = ids_->capacity();
    health.evictions += ids_->evictions();
  }
  return health;
}

}  // namespace pillion::pinboard
