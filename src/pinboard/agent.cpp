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
      router_(scheduler, identity_.settings, lease_, registrar_.credentials(), port_gone_),
      next_turn_(scheduler, [this] { step(); }),
      alarm_(scheduler, [this] { step(); }) {
  router_.request_ended = [this] {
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
  const auto changed = [this] { next_turn_.soon(); };
  const unsigned usual_capacity = spec.instances == config::Instances::per_id ? 100 : 1000;
  process_ = &process;
  run_ = process.status().run.number;
  subscription_ = process.changed.subscribe(changed);
  ids_.emplace(scheduler_, process, identity_.settings.capacity.value_or(usual_capacity), host,
               HeldIds::Events{changed, port_gone_, [this] { router_.cut_evicted(); }});
  if (!lease_.session()) {
    const RememberedIds::Record recalled = RememberedIds::recall(process.checkpoint(), process.spec().name);
    recalled_session_ = recalled.session;
    departed_.assign(recalled.ids.begin(), recalled.ids.end());
    lease_.abandon();  // So the first call lists them.
  }
  ids_->set_departed(std::exchange(departed_, {}));
  remembered_at_ = {};
  remembered_.emplace(scheduler_, process.checkpoint(),
                      [this] { return RememberedIds::Record{lease_.session()->text, ids_->placed()}; });
  router_.serve(process_, &*ids_);
}

void Agent::detach(bool has_ended) {
  if (!process_) return;
  router_.serve(nullptr, nullptr);
  remembered_.reset();
  earlier_evictions_ += ids_->evictions();
  departed_ = ids_->departed(has_ended);
  ids_.reset();
  subscription_.reset();
  process_ = nullptr;
  wants_lease_ = false;
  unready_since_.reset();
  go_silent_at_.reset();
  has_seen_exit_ = false;
  departure_.reset();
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
    follow_exit(now);
    enforce_deadlines(now);
    call_if_due(now);
    remember();
    wind_down(now);
  }
  router_.reconsider();
  if (!requested_drains_.empty() && !departure_) wake_by(now + Drain::recheck);
  alarm_.at(alarm_at_);
  finish_requested_drains(now);
}

void Agent::wake_by(std::optional<Instant> when) {
  if (when) alarm_at_ = std::min(*when, alarm_at_.value_or(*when));
}

void Agent::follow_process(Instant now) {
  const supervise::Status& status = process_->status();
  // A shim's fence has each session a moment before its checkpoint does.
  const std::string& previous =
      ids_->previous_session().empty() ? recalled_session_ : ids_->previous_session();
  if (!previous.empty()) lease_.inherit({previous});
  // A new run ends a drain. The first run does not: a shutdown may have asked for one before it began.
  const bool ran_again = run_ != 0 && run_ != status.run.number;
  run_ = status.run.number;
  if (ran_again) resume();

  unready_since_ = status.ready ? std::nullopt : std::optional(unready_since_.value_or(now));
  // For when `is_unready_for_long` changes by itself.
  for (const Duration grace : {lease_.length() / 3, Router::longest_wait}) {
    if (unready_since_ && wants_lease_ && now < *unready_since_ + grace) wake_by(*unready_since_ + grace);
  }

  // A tree on its way out still holds its ids, however long it takes.
  const bool serves =
      status.ready || (process_->spec().is_per_id() && status.phase == supervise::Phase::alive);
  if (serves || status.phase == supervise::Phase::terminating) {
    go_silent_at_.reset();
    wants_lease_ = wants_lease_ || status.phase == supervise::Phase::alive;
    return;
  }
  if (!wants_lease_) return;
  const bool is_replacement = status.child_is_coming && status.crashes == 0;
  if (!go_silent_at_)
    go_silent_at_ = now + std::max(lease_.length(), is_replacement ? Router::longest_wait : 0s);
  if (!is_over(status.state) && now < *go_silent_at_) return wake_by(go_silent_at_);
  wants_lease_ = false;
  go_silent_at_.reset();
  registrar_.go_silent();
}

/// Until then requests wait for the next child, those for new ids too: this may be the only worker.
bool Agent::is_unready_for_long() const {
  const supervise::Status& status = process_->status();
  if (status.ready) return false;
  const Duration grace = status.crashes == 0 ? Router::longest_wait : lease_.length() / 3;
  const Instant now = scheduler_.now();
  return !status.child_is_coming || now >= unready_since_.value_or(now) + grace;
}

void Agent::follow_exit(Instant now) {
  const supervise::Status& status = process_->status();
  if (status.exit_by && !has_seen_exit_) {
    has_seen_exit_ = true;
    const bool holds_ids =
        status.ready && wants_lease_ && lease_.good(now) && !lease_.superseded() && ids_->size() > 0;
    if (holds_ids && Departure::fits(*status.exit_by - now, lease_.length())) {
      departure_.emplace(now, *status.exit_by, ids_->stateless());
      log::info("{}: serving on while Pinboard's lease runs down; a second signal cuts that short",
                process_->spec().name);
    }
  }
  if (!departure_) return;
  if (!status.exit_by || !status.ready) departure_->cut_short(now);
  if (departure_->follow(now, lease_, registrar_.draining_known_since().has_value())) {
    const Instant force_at = lease_.deadlines()->force_at;
    ids_->fence({.evict_at = force_at, .force_at = force_at, .session = lease_.session()->text});
  }
  wake_by(departure_->next_step(now));
}

void Agent::remember() {
  if (!lease_.session()) return;
  if (const auto present = std::pair(ids_->changes(), lease_.session()); present != remembered_at_) {
    remembered_at_ = present;
    remembered_->changed();
  }
  if (is_over(process_->status().state)) remembered_->flush();
}

void Agent::enforce_deadlines(Instant now) {
  const auto deadlines = lease_.deadlines();
  if (!deadlines || deadlines == enforced_) return;
  const Instant evict_at = departure_ ? departure_->eviction_under(*deadlines) : deadlines->evict_at;
  if (now < evict_at) return wake_by(evict_at);
  enforced_ = deadlines;
  if (ids_->size() > 0 && !ids_->stateless() && !ids_->clearing()) {
    log::warning("Pinboard: evicting {}, because {}", counted(ids_->size(), "id"),
                 lease_.good(now) ? "the drain's deadline is near" : "the lease could not be renewed");
  }
  ids_->evict_all(deadlines->force_at);
}

void Agent::call_if_due(Instant now) {
  if (!wants_lease_ || !registrar_.advertised() || (departure_ && !departure_->may_call(now))) return;
  const bool registers = lease_.next_call() == Lease::CallKind::registration;
  // Without a lease to keep alive, there is no point in a session before requests can be served.
  if (registers && !lease_.good(now) && (!process_->status().ready || ids_->clearing())) return;

  const LoadReport present = load();
  const auto due = lease_.due(present.draining != sent_draining_);
  if (!due || now < *due) return wake_by(due);
  sent_draining_ = present.draining;
  being_reclaimed_.clear();
  if (registers) router_.expect_reclaimed({});
  if (!registers) return registrar_.renew(present);

  if (ids_->overflowed() && !ids_->clearing()) {
    log::warning("Pinboard: evicting every id, because there are too many for a register call");
    evict_all_soon();
  }
  router_.reconsider();  // The ids of the requests that waited for the child are to be listed too.
  std::vector<instances::Id> ids = ids_->to_reclaim(lease_.abandoned() || lease_.by_registering());
  if (lease_.abandoned()) being_reclaimed_.insert(ids.begin(), ids.end());
  registrar_.register_with(present, process_->spec().namespaces, std::move(ids));
}

void Agent::on_answer(const CallResult& answer) {
  next_turn_.soon();
  if (!answer) {
    if (answer.error().kind == Refusal::Kind::too_large) evict_all_soon();
    return;
  }
  for (const instances::Id& id : answer->duplicates) being_reclaimed_.erase(id);
  if (!being_reclaimed_.empty()) router_.expect_reclaimed(std::exchange(being_reclaimed_, {}));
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
  const supervise::Run& run = process_->status().run;
  const bool stopping = run.stage == supervise::Run::Stage::draining && run.stopped_by;
  if (!stopping && !lease_.superseded()) {
    winding_down_.reset();
    return router_.reopen();
  }
  if (departure_ && !departure_->is_over(now)) return;
  if (!winding_down_) begin_winding_down(now);
  if (!winding_down_->finished(now, draining_known_since(now), router_)) return wake_by(now + Drain::recheck);
  router_.close();
  if (now < wound_down_by_ && router_.requests().is_busy_before(router_.requests().next_ticket())) {
    return wake_by(now + Drain::recheck);
  }
  if (lease_.superseded() && !ids_->clearing()) evict_all_soon();
  if (stopping) process_->drained(supervise::Proxy::pinboard, 0);
}

void Agent::begin_winding_down(Instant now) {
  constexpr Duration moment = 1s;
  const Duration timeout = identity_.settings.drain_timeout;
  if (departure_) {
    winding_down_.emplace(now, Duration::zero());
    wound_down_by_ = now + std::min(timeout, (departure_->exit_by() - now) / 2);
  } else if (last_drain_ && now < last_drain_->ended + moment) {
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
    if (departure_ ? !departure_->is_over(now)
                   : !drain.wait.finished(now, draining_known_since(now), router_))
      return false;
    last_drain_ = {drain.wait.began(), now};
    finished.push_back(std::move(drain.done));
    return true;
  });
  for (const auto& done : finished) done();  // Last of all: one may destroy the Agent.
}

LoadReport Agent::load() const {
  const supervise::Status& status = process_->status();
  const auto room = static_cast<std::int64_t>(ids_->capacity()) - static_cast<std::int64_t>(ids_->size());
  return {.headroom = status.ready ? room : std::min<std::int64_t>(room, 0),
          .draining = drain_requested_ || departure_ || ids_->full() || status.run.stopped_by ||
                      is_unready_for_long()};
}

std::optional<Instant> Agent::draining_known_since(Instant now) const {
  const bool can_tell = wants_lease_ && lease_.good(now) && !lease_.failing() && !lease_.superseded();
  return can_tell ? registrar_.draining_known_since() : Instant{};
}

Phase Agent::phase() const {
  if (lease_.superseded()) return Phase::superseded;
  if (!wants_lease_) return Phase::silent;
  if (departure_) return Phase::draining;
  const auto deadlines = lease_.deadlines();
  if (!deadlines || lease_.abandoned()) return Phase::registering;
  if (scheduler_.now() >= deadlines->close_at || ids_->clearing()) return Phase::fenced;
  return load().draining || registrar_.health().operator_drain ? Phase::draining : Phase::serving;
}

Health Agent::health() const {
  Health health = registrar_.health();
  health.client_id = identity_.client_id;
  health.waiting = router_.waiting();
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
